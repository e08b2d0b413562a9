// The functions of symbols.txt, for code that must define each of them.

#ifndef PORTABLE_TF_FUNCTIONS_H_
#define PORTABLE_TF_FUNCTIONS_H_

// clang-format off
// Those from which the build learns a library's ops.
#define PORTABLE_EACH_TELLING_FUNCTION(X) \
  X(TF_NewKernelBuilder) \
  X(TF_NewOpDefinitionBuilder) \
  X(TF_OpDefinitionBuilderAddAttr)

#define PORTABLE_EACH_OTHER_FUNCTION(X) \
  X(TF_AllocateTemp) \
  X(TF_DeleteDimensionHandle) \
  X(TF_DeleteShapeHandle) \
  X(TF_DeleteStatus) \
  X(TF_DeleteTensor) \
  X(TF_Dim) \
  X(TF_DimensionHandleValue) \
  X(TF_ForwardInputOrAllocateOutput) \
  X(TF_GetCode) \
  X(TF_GetInput) \
  X(TF_KernelBuilder_HostMemory) \
  X(TF_KernelBuilder_TypeConstraint) \
  X(TF_Message) \
  X(TF_NewDimensionHandle) \
  X(TF_NewShapeHandle) \
  X(TF_NewStatus) \
  X(TF_NewTensor) \
  X(TF_NumDims) \
  X(TF_OpDefinitionBuilderAddInput) \
  X(TF_OpDefinitionBuilderAddOutput) \
  X(TF_OpDefinitionBuilderSetIsStateful) \
  X(TF_OpDefinitionBuilderSetShapeInferenceFunction) \
  X(TF_OpKernelConstruction_Failure) \
  X(TF_OpKernelConstruction_GetAttrBool) \
  X(TF_OpKernelConstruction_GetAttrBoolList) \
  X(TF_OpKernelConstruction_GetAttrFloat) \
  X(TF_OpKernelConstruction_GetAttrFloatList) \
  X(TF_OpKernelConstruction_GetAttrInt64) \
  X(TF_OpKernelConstruction_GetAttrInt64List) \
  X(TF_OpKernelConstruction_GetAttrSize) \
  X(TF_OpKernelConstruction_GetAttrString) \
  X(TF_OpKernelConstruction_GetAttrStringList) \
  X(TF_OpKernelConstruction_GetAttrType) \
  X(TF_OpKernelContext_Failure) \
  X(TF_RegisterKernelBuilder) \
  X(TF_RegisterOpDefinition) \
  X(TF_SetOutput) \
  X(TF_SetStatus) \
  X(TF_ShapeInferenceContextConcatenateShapes) \
  X(TF_ShapeInferenceContextDim) \
  X(TF_ShapeInferenceContextGetInput) \
  X(TF_ShapeInferenceContextNumInputs) \
  X(TF_ShapeInferenceContextRank) \
  X(TF_ShapeInferenceContextScalar) \
  X(TF_ShapeInferenceContextSetOutput) \
  X(TF_ShapeInferenceContextSetUnknownShape) \
  X(TF_ShapeInferenceContextVectorFromSize) \
  X(TF_TensorData) \
  X(TF_TensorType)
// clang-format on

#endif  // PORTABLE_TF_FUNCTIONS_H_
