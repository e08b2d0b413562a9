// Registers each op with TensorFlow, as its library loads.

#include <algorithm>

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

// The kernel serves all dtypes of the type attributes that `chosen` leaves out.
void add_kernel(const OpInfo& op, const KernelKind& kind,
                const List<DType>& chosen, TF_Status* status) {
  TF_KernelBuilder* builder = TF_NewKernelBuilder(
      op.names.op, kind.device, kind.create, kind.run, destroy_kernel);
  for (int i = 0; i < chosen.size; ++i) {
    TF_KernelBuilder_TypeConstraint(builder, op.names.type_attrs[i].name,
                                    number_of(chosen[i]), status);
    throw_if_failed(status);
  }
  for (int i = 0; i < op.names.inputs.size && kind.has_host_inputs; ++i) {
    // The handle of a variable lies there, wherever its value does.
    if (!op.signature.inputs[i].is_in_host_memory &&
        i >= op.signature.variables())
      continue;
    TF_KernelBuilder_HostMemory(builder, op.names.inputs[i]);
  }
  TF_RegisterKernelBuilder(op.names.op, builder, status);
  throw_if_failed(status);
}

List<DType> with(List<DType> chosen, DType next) {
  chosen.add(next);
  return chosen;
}

bool serves_all_after(const OpInfo& op, const KernelKind& kind,
                      const List<DType>& chosen) {
  if (chosen.size == op.names.type_attrs.size) return kind.serves(op, chosen);
  const List<DType>& allowed = op.signature.allowed_types[chosen.size];
  return std::all_of(allowed.begin(), allowed.end(), [&](DType dtype) {
    return serves_all_after(op, kind, with(chosen, dtype));
  });
}

// A kernel may name one dtype for an attribute, or take all that are allowed.
void add_kernels_after(const OpInfo& op, const KernelKind& kind,
                       const List<DType>& chosen, TF_Status* status) {
  if (serves_all_after(op, kind, chosen)) {
    add_kernel(op, kind, chosen, status);
  } else if (chosen.size < op.names.type_attrs.size) {
    for (const DType dtype : op.signature.allowed_types[chosen.size]) {
      add_kernels_after(op, kind, with(chosen, dtype), status);
    }
  }
}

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
  const auto create = function_of_slot<Create>(slot);
  add_kernel(op, {"CPU", create, run_on_cpu, nullptr}, {}, status);
  if (has_gpu_kernels() && !gpu_obstacle()) {
    const auto serves = [](const OpInfo& op, const List<DType>& dtypes) {
      return gpu_compute_for(op, dtypes) != nullptr;
    };
    register_kernels(op, {"GPU", create, run_on_gpu, serves, true}, status);
  }
  register_xla_kernels(op, slot, status);
}

// Returns the first of TensorFlow's functions that this process lacks, or null.
const char* missing_function() {
#ifdef __linux__
#define PORTABLE_REQUIRE(name) \
  if (!name) return #name;
  PORTABLE_EACH_TELLING_FUNCTION(PORTABLE_REQUIRE)
  PORTABLE_EACH_OTHER_FUNCTION(PORTABLE_REQUIRE)
#endif
  return nullptr;
}

template <typename Describe>
void register_definition(const OpInfo& op, const Describe& describe) noexcept {
  if (missing_function()) return;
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

void register_kernels(const OpInfo& op, const KernelKind& kind,
                      TF_Status* status) {
  add_kernels_after(op, kind, {}, status);
}

// Python calls this if the library has registered no op.
PORTABLE_EXPORT const char* portable_missing_function() {
  return missing_function();
}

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
