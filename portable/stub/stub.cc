// Stands in for libtensorflow_framework.so.2 while an op is built.
//
// Ops link it, as the real library would write its symbol versions into them,
// and takes seconds to link to. It defines exactly what tf/symbols.txt lists.
// It also prints what a portable op registers, so check_library.py can list the
// ops without loading TensorFlow.

#include <cstdio>

namespace {

// NULs set it apart from whatever the op's own code prints.
void* report(const char* kind, const char* text) {
  std::printf("%ctfop %s%c%s%c", 0, kind, 0, text, 0);
  std::fflush(stdout);
  return nullptr;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* TF_NewOpDefinitionBuilder(const char* op) { return report("op", op); }
void* TF_NewKernelBuilder(const char* op) { return report("kernel", op); }
void TF_OpDefinitionBuilderAddAttr(void*, const char* spec) {
  report("attr", spec);
}

// A null pointer and the code OK are both 0.
#define DOES_NOTHING(name) \
  void* name() { return nullptr; }

DOES_NOTHING(TF_AllocateTemp)
DOES_NOTHING(TF_DeleteDimensionHandle)
DOES_NOTHING(TF_DeleteShapeHandle)
DOES_NOTHING(TF_DeleteStatus)
DOES_NOTHING(TF_DeleteTensor)
DOES_NOTHING(TF_Dim)
DOES_NOTHING(TF_DimensionHandleValue)
DOES_NOTHING(TF_ForwardInputOrAllocateOutput)
DOES_NOTHING(TF_GetCode)
DOES_NOTHING(TF_GetInput)
DOES_NOTHING(TF_KernelBuilder_HostMemory)
DOES_NOTHING(TF_KernelBuilder_TypeConstraint)
DOES_NOTHING(TF_Message)
DOES_NOTHING(TF_NewDimensionHandle)
DOES_NOTHING(TF_NewShapeHandle)
DOES_NOTHING(TF_NewStatus)
DOES_NOTHING(TF_NumDims)
DOES_NOTHING(TF_OpDefinitionBuilderAddInput)
DOES_NOTHING(TF_OpDefinitionBuilderAddOutput)
DOES_NOTHING(TF_OpDefinitionBuilderSetIsStateful)
DOES_NOTHING(TF_OpDefinitionBuilderSetShapeInferenceFunction)
DOES_NOTHING(TF_OpKernelConstruction_Failure)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrBool)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrBoolList)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrFloat)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrFloatList)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrInt64)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrInt64List)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrSize)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrString)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrStringList)
DOES_NOTHING(TF_OpKernelConstruction_GetAttrType)
DOES_NOTHING(TF_OpKernelContext_Failure)
DOES_NOTHING(TF_RegisterKernelBuilder)
DOES_NOTHING(TF_RegisterOpDefinition)
DOES_NOTHING(TF_SetStatus)
DOES_NOTHING(TF_ShapeInferenceContextConcatenateShapes)
DOES_NOTHING(TF_ShapeInferenceContextDim)
DOES_NOTHING(TF_ShapeInferenceContextGetInput)
DOES_NOTHING(TF_ShapeInferenceContextNumInputs)
DOES_NOTHING(TF_ShapeInferenceContextRank)
DOES_NOTHING(TF_ShapeInferenceContextScalar)
DOES_NOTHING(TF_ShapeInferenceContextSetOutput)
DOES_NOTHING(TF_ShapeInferenceContextSetUnknownShape)
DOES_NOTHING(TF_ShapeInferenceContextVectorFromSize)
DOES_NOTHING(TF_TensorData)

}  // extern "C"
#pragma GCC visibility pop
