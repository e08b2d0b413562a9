// Derives the ops that a state or a variable needs, as the library loads. What
// this allocates lasts as long as the library, which is never unloaded.

#include "portable/private/held_states.h"
#include "portable/private/registry.h"

namespace portable::internal {
namespace {

const char* lasting(const std::string& text) {
  return (new std::string(text))->c_str();
}

Names helper_names(Names names, Purpose purpose, const char* word) {
  names.op = lasting(names.op + std::string(kHelperMark) + word);
  names.purpose = purpose;
  return names;
}

OpInfo& derived(const OpInfo& op, const Names& names,
                const Signature& signature) {
  return *new OpInfo{
      *new Names(names), *new Signature(signature), op.defaults,
      op.create,         op.create_from_raw,        op.destroy,
      op.shape,          op.partial_shape,          op.compute_for};
}

const OpInfo& on_values(const OpInfo& op) {
  Names names = helper_names(op.names, Purpose::kOnValues, "OnValues");
  Signature signature = op.signature;
  for (int i = 0; i < op.signature.variables(); ++i) {
    signature.inputs.items[i].access = Access::kValue;
    Argument output = signature.inputs[i];
    output.reused_input = i, output.is_new_value = true;
    signature.outputs.add(output);
    names.outputs.add(lasting(std::string("tfop_new_") + names.inputs[i]));
  }
  return derived(op, names, signature);
}

// The op has the state's attributes, and gives them to each object it makes.
const OpInfo& creator(const StateType& type) {
  const OpInfo& state = *type.declared;
  Names names = helper_names(state.names, Purpose::kCreate, "Create");
  names.outputs.add("tfop_state");
  names.is_stateful = true;
  Signature signature = state.signature;
  Argument token = {DType::kInt64};
  token.is_dynamic = true, token.state = &type;
  signature.outputs.add(token);
  OpInfo& op = derived(state, names, signature);
  op.create = type.create_without_init;
  op.shape = [](const void*, const Arguments&, const Arguments& outputs) {
    set_all_shapes(outputs, {2});
  };
  op.compute_for = [](const DType*) -> ComputeFunction { return create_state; };
  return op;
}

}  // namespace

void add_with_helpers(const OpInfo& op, AddOp add) noexcept {
  add(op);
  if (op.signature.variables()) add(on_values(op));
}

void add_state(StateType& type, const StateType& made, const OpInfo& save,
               const OpInfo& restore, AddOp add) noexcept {
  if (type.declared) {
    return refuse_op(*made.declared,
                     "Its class has two PORTABLE_STATEs. Remove one.");
  }
  type = made;
  add(creator(type));
  add(derived(save, helper_names(save.names, Purpose::kSave, "Save"),
              save.signature));
  add(derived(restore,
              helper_names(restore.names, Purpose::kRestore, "Restore"),
              restore.signature));
}

}  // namespace portable::internal
