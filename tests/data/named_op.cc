// Registers the op OP_NAME, with the signature ATTRIBUTE. It includes little,
// so that it compiles quickly.

#include "tensorflow/c/ops.h"

#ifndef ATTRIBUTE
#define ATTRIBUTE "n: int = 0"
#endif

namespace {

const bool registered = [] {
  TF_OpDefinitionBuilder* builder = TF_NewOpDefinitionBuilder(OP_NAME);
  TF_OpDefinitionBuilderAddAttr(builder, ATTRIBUTE);
  TF_Status* status = TF_NewStatus();
  TF_RegisterOpDefinition(builder, status);
  TF_DeleteStatus(status);
  return true;
}();

}  // namespace
