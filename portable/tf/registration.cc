// Registers each op with TensorFlow, as its library loads.

#include <utility>

#include "portable/tf/adapter.h"

namespace portable::internal {
namespace tf {
namespace {

// The C API passes its callbacks no pointer of ours, so each op takes a slot,
// which has functions of its own.
constexpr int kSlots = 256;
const OpInfo* ops[kSlots];
int op_count;

struct Callbacks {
  void* (*create)(TF_OpKernelConstruction*);
  void (*infer)(TF_ShapeInferenceContext*, TF_Status*);
};

template <int kSlot>
void* create_in_slot(TF_OpKernelConstruction* construction) {
  return create_node(*ops[kSlot], construction);
}

template <int kSlot>
void infer_in_slot(TF_ShapeInferenceContext* context, TF_Status* status) {
  infer(*ops[kSlot], context, status);
}

template <int... kSlot>
Callbacks callbacks(int slot, std::integer_sequence<int, kSlot...>) {
  static constexpr Callbacks kAll[] = {
      {create_in_slot<kSlot>, infer_in_slot<kSlot>}...};
  return kAll[slot];
}

void describe(const OpInfo& op, TF_OpDefinitionBuilder* builder,
              TF_Status* status) {
  check(op_count < kSlots, "A library holds at most ", kSlots,
        " portable ops. Split it.");
  check(!find_op(op.names.op), "Two PORTABLE_OPs have this name. Rename one.");
  const Definition definition = define(op);
  for (const std::string& spec : definition.inputs)
    TF_OpDefinitionBuilderAddInput(builder, spec.c_str());
  for (const std::string& spec : definition.outputs)
    TF_OpDefinitionBuilderAddOutput(builder, spec.c_str());
  for (const std::string& spec : definition.attrs)
    TF_OpDefinitionBuilderAddAttr(builder, spec.c_str());
  // It ignores its argument.
  if (op.names.is_stateful) TF_OpDefinitionBuilderSetIsStateful(builder, true);

  const Callbacks own =
      callbacks(op_count, std::make_integer_sequence<int, kSlots>());
  ops[op_count++] = &op;
  TF_OpDefinitionBuilderSetShapeInferenceFunction(builder, own.infer);
  // One kernel serves all dtypes, which the definition limits.
  TF_RegisterKernelBuilder(op.names.op,
                           TF_NewKernelBuilder(op.names.op, "CPU", own.create,
                                               run_node, destroy_node),
                           status);
  throw_if_failed(status);
}

}  // namespace

const OpInfo* find_op(std::string_view name) {
  for (int slot = 0; slot < op_count; ++slot) {
    if (name == ops[slot]->names.op) return ops[slot];
  }
  return nullptr;
}

}  // namespace tf

void register_op(const OpInfo& op) noexcept {
  const tf::OwnedStatus status(TF_NewStatus());
  TF_OpDefinitionBuilder* builder = TF_NewOpDefinitionBuilder(op.names.op);
  try {
    tf::describe(op, builder, status.get());
  } catch (...) {
    // The only way to fail the load is a bad spec, which its error then quotes.
    TF_OpDefinitionBuilderAddAttr(builder, current_failure().message);
  }
  TF_RegisterOpDefinition(builder, status.get());
}

}  // namespace portable::internal
