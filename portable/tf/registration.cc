// Registers each op with TensorFlow, as its library loads.

#include "portable/tf/adapter.h"

namespace portable::internal {
namespace tf {
namespace {

template <int kSlot>
struct Create {
  static void* call(TF_OpKernelConstruction* construction) {
    return create_kernel(*op_in_slot(kSlot), construction, false);
  }
};

template <int kSlot>
struct Infer {
  static void call(TF_ShapeInferenceContext* context, TF_Status* status) {
    infer(*op_in_slot(kSlot), context, status);
  }
};

void describe(const OpInfo& op, int slot, TF_OpDefinitionBuilder* builder,
              TF_Status* status) {
  const Definition definition = define(op);
  for (const std::string& spec : definition.inputs)
    TF_OpDefinitionBuilderAddInput(builder, spec.c_str());
  for (const std::string& spec : definition.outputs)
    TF_OpDefinitionBuilderAddOutput(builder, spec.c_str());
  for (const std::string& spec : definition.attrs)
    TF_OpDefinitionBuilderAddAttr(builder, spec.c_str());
  // It ignores its argument.
  if (op.names.is_stateful) TF_OpDefinitionBuilderSetIsStateful(builder, true);

  TF_OpDefinitionBuilderSetShapeInferenceFunction(
      builder, function_of_slot<Infer>(slot));
  // One kernel serves all dtypes, which the definition limits.
  TF_RegisterKernelBuilder(
      op.names.op,
      TF_NewKernelBuilder(op.names.op, "CPU", function_of_slot<Create>(slot),
                          run_kernel, destroy_kernel),
      status);
  throw_if_failed(status);
  register_xla_kernels(op, slot, status);
}

template <typename Describe>
void register_definition(const OpInfo& op, const Describe& describe) noexcept {
  const OwnedStatus status(TF_NewStatus());
  TF_OpDefinitionBuilder* builder = TF_NewOpDefinitionBuilder(op.names.op);
  try {
    describe(builder, status.get());
  } catch (...) {
    // The only way to fail the load is a bad spec, which its error then quotes.
    TF_OpDefinitionBuilderAddAttr(builder, current_failure().message);
  }
  TF_RegisterOpDefinition(builder, status.get());
}

}  // namespace
}  // namespace tf

void accept_op(const OpInfo& op, int slot) noexcept {
  tf::register_definition(op, [&](auto* builder, TF_Status* status) {
    tf::describe(op, slot, builder, status);
  });
}

void refuse_op(const OpInfo& op, const char* reason) noexcept {
  tf::register_definition(
      op, [&](auto*, TF_Status*) { throw InvalidArgument(reason); });
}

}  // namespace portable::internal
