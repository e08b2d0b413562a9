// The part of TensorFlow's C API that the adapter calls. Declaring it here
// keeps the library free of any one version's headers. symbols.txt lists the
// same functions.

#ifndef PORTABLE_TF_C_API_H_
#define PORTABLE_TF_C_API_H_

#include <cstddef>
#include <cstdint>

#include "portable/tf/functions.h"

#pragma GCC visibility push(default)
extern "C" {

struct TF_DimensionHandle;
struct TF_KernelBuilder;
struct TF_OpDefinitionBuilder;
struct TF_OpKernelConstruction;
struct TF_OpKernelContext;
struct TF_ShapeHandle;
struct TF_ShapeInferenceContext;
struct TF_Status;
struct TF_Tensor;
struct TF_AllocatorAttributes {
  size_t struct_size;
  unsigned char on_host;
};

TF_Status* TF_NewStatus();
void TF_DeleteStatus(TF_Status*);
void TF_SetStatus(TF_Status*, int code, const char* message);
int TF_GetCode(const TF_Status*);
const char* TF_Message(const TF_Status*);

int TF_NumDims(const TF_Tensor*);
int64_t TF_Dim(const TF_Tensor*, int axis);
void* TF_TensorData(const TF_Tensor*);
int TF_TensorType(const TF_Tensor*);
TF_Tensor* TF_NewTensor(int dtype, const int64_t* dims, int rank, void* data,
                        size_t bytes,
                        void (*release)(void* data, size_t bytes, void*),
                        void* argument);
void TF_DeleteTensor(TF_Tensor*);

TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* name);
void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder*, const char* spec);
void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder*, const char* spec);
void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder*, const char* spec);
void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder*, bool);
void TF_OpDefinitionBuilderSetShapeInferenceFunction(
    TF_OpDefinitionBuilder*,
    void (*infer)(TF_ShapeInferenceContext*, TF_Status*));
void TF_RegisterOpDefinition(TF_OpDefinitionBuilder*, TF_Status*);

TF_ShapeHandle* TF_NewShapeHandle();
void TF_DeleteShapeHandle(TF_ShapeHandle*);
TF_DimensionHandle* TF_NewDimensionHandle();
void TF_DeleteDimensionHandle(TF_DimensionHandle*);
int64_t TF_DimensionHandleValue(TF_DimensionHandle*);
int64_t TF_ShapeInferenceContextNumInputs(TF_ShapeInferenceContext*);
void TF_ShapeInferenceContextGetInput(TF_ShapeInferenceContext*, int index,
                                      TF_ShapeHandle* result, TF_Status*);
void TF_ShapeInferenceContextSetOutput(TF_ShapeInferenceContext*, int index,
                                       TF_ShapeHandle*, TF_Status*);
void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext*,
                                             TF_Status*);
int64_t TF_ShapeInferenceContextRank(TF_ShapeInferenceContext*,
                                     TF_ShapeHandle*);
void TF_ShapeInferenceContextDim(TF_ShapeInferenceContext*, TF_ShapeHandle*,
                                 int64_t axis, TF_DimensionHandle* result);
TF_ShapeHandle* TF_ShapeInferenceContextScalar(TF_ShapeInferenceContext*);
TF_ShapeHandle* TF_ShapeInferenceContextVectorFromSize(
    TF_ShapeInferenceContext*, size_t size);
void TF_ShapeInferenceContextConcatenateShapes(TF_ShapeInferenceContext*,
                                               TF_ShapeHandle* first,
                                               TF_ShapeHandle* second,
                                               TF_ShapeHandle* result,
                                               TF_Status*);

TF_KernelBuilder* TF_NewKernelBuilder(const char* op, const char* device,
                                      void* (*create)(TF_OpKernelConstruction*),
                                      void (*compute)(void*,
                                                      TF_OpKernelContext*),
                                      void (*destroy)(void*));
void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder*, const char* attr,
                                     int dtype, TF_Status*);
void TF_KernelBuilder_HostMemory(TF_KernelBuilder*, const char* argument);
void TF_RegisterKernelBuilder(const char* name, TF_KernelBuilder*, TF_Status*);

void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction*, TF_Status*);
void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction*,
                                         const char* name, int32_t* count,
                                         int32_t* bytes, TF_Status*);
void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction*,
                                         const char* name, int* value,
                                         TF_Status*);
void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction*,
                                         const char* name, unsigned char* value,
                                         TF_Status*);
void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction*,
                                          const char* name, int64_t* value,
                                          TF_Status*);
void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction*,
                                          const char* name, float* value,
                                          TF_Status*);
void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction*,
                                           const char* name, char* value,
                                           size_t bytes, TF_Status*);
void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction*,
                                             const char* name,
                                             unsigned char* values, int count,
                                             TF_Status*);
void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction*,
                                              const char* name, int64_t* values,
                                              int count, TF_Status*);
void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction*,
                                              const char* name, float* values,
                                              int count, TF_Status*);
void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction*,
                                               const char* name, char** values,
                                               size_t* lengths, int count,
                                               void* storage, size_t bytes,
                                               TF_Status*);

void TF_OpKernelContext_Failure(TF_OpKernelContext*, TF_Status*);
void TF_GetInput(TF_OpKernelContext*, int index, TF_Tensor** result,
                 TF_Status*);
void TF_SetOutput(TF_OpKernelContext*, int index, const TF_Tensor*, TF_Status*);
TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext*,
                                           const int* inputs, int input_count,
                                           int output, const int64_t* dims,
                                           int rank, int* forwarded,
                                           TF_Status*);
TF_Tensor* TF_AllocateTemp(TF_OpKernelContext*, int dtype, const int64_t* dims,
                           int rank, TF_AllocatorAttributes*, TF_Status*);

// A preloaded library also enters programs that have no TensorFlow, such as the
// shell that starts a server. With weak references, it loads there too.
#ifdef __linux__
#define PORTABLE_PRAGMA(text) _Pragma(#text)
#define PORTABLE_WEAK(name) PORTABLE_PRAGMA(weak name)
PORTABLE_EACH_TELLING_FUNCTION(PORTABLE_WEAK)
PORTABLE_EACH_OTHER_FUNCTION(PORTABLE_WEAK)
#endif

}  // extern "C"
#pragma GCC visibility pop

#endif  // PORTABLE_TF_C_API_H_
