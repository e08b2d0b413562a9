// The kernel that TensorFlow calls while it compiles an op with XLA. It
// computes nothing, and adds a call of the op to the program.

#include <algorithm>

#include "portable/tf/xla_builder.h"
#include "portable/xla/call.h"

namespace portable::internal::tf {
namespace {

KnownInput read_xla_input(const Node& node, int index,
                          TF_OpKernelContext* context, XlaBuilder& builder,
                          TF_Status* status) {
  const Side::Tensor& tensor = node.layout().inputs[index];
  check<Unimplemented>(builder.has_static_shape(index), "The shape of ",
                       tensor.name,
                       " depends on data, as after tf.where or tf.unique.");
  KnownInput input;
  get_input(context, index, input.shape, status);
  if (!tensor.argument.decides_shape) return input;
  auto values =
      builder.constant(index, node.input_dtype(index), input.shape.size());
  check<Unimplemented>(
      values.has_value(), tensor.name,
      " decides a shape, and its value is not known while compiling. "
      "It may be a number, or an argument of the compiled function.");
  input.values = *values;
  return input;
}

void add_to_program(const Kernel& kernel, TF_OpKernelContext* context,
                    bool is_on_gpu, TF_Status* status) {
  const Node& node = kernel.node;
  const Layout& layout = node.layout();
  check<Unimplemented>(
      !layout.has_state && node.op().names.purpose != Purpose::kCreate,
      "XLA cannot hold its state.");
  check<Unimplemented>(!layout.variables,
                       "It updates a variable, and was traced outside XLA.");
  for (int i = 0; i < layout.outputs.size(); ++i) {
    check<Unimplemented>(
        !layout.outputs[i].argument.is_dynamic, layout.outputs[i].name,
        " is a DynamicOutput, but XLA must know each shape beforehand.");
  }
  XlaBuilder builder(context, is_on_gpu);
  std::vector<KnownInput> known;
  std::vector<Shape> inputs;
  for (int i = 0; i < layout.inputs.size(); ++i) {
    known.push_back(read_xla_input(node, i, context, builder, status));
    inputs.push_back(known.back().shape);
  }
  const std::vector<Shape> outputs =
      infer_shapes(layout, &node.instance(), known);
  Serialized shapes;
  for (const Shape& shape : inputs) write_shape(shape, shapes);
  for (int i = 0; i < layout.outputs.size(); ++i) {
    check<Internal>(outputs[i].size().known(), layout.outputs[i].name,
                    " has the shape ", outputs[i],
                    ". If that depends on data, make it a DynamicOutput.");
    write_shape(outputs[i], shapes);
  }
  const int threads =
      is_on_gpu || xla_has_threads() ? 0 : pool_threads(context);
  builder.add_call(
      node, xla::describe_call(node.op(), kernel.settings, shapes, threads),
      inputs, outputs);
}

// After Unimplemented, a cluster that TensorFlow chose itself runs without XLA.
template <bool kIsOnGpu>
void compile(void* erased, TF_OpKernelContext* context) noexcept {
  const OwnedStatus status(TF_NewStatus());
  const Kernel& kernel = *static_cast<const Kernel*>(erased);
  try {
    try {
      add_to_program(kernel, context, kIsOnGpu, status.get());
    } catch (const Unimplemented& reason) {
      throw Unimplemented(
          kernel.node.op().names.op, " cannot run under XLA. ", reason.what(),
          " Call the op outside the function that has jit_compile=True, or "
          "give Keras jit_compile=False.");
    }
  } catch (...) {
    set_to_current_failure(status.get());
    TF_OpKernelContext_Failure(context, status.get());
  }
}

template <int kSlot>
struct CreateForXla {
  static void* call(TF_OpKernelConstruction* construction) {
    return create_kernel(*op_in_slot(kSlot), construction, true);
  }
};

bool has_no_strings(const OpInfo&, const List<DType>& dtypes) {
  return !std::count(dtypes.begin(), dtypes.end(), DType::kString);
}

}  // namespace

// A node with strings has no kernel, as a cluster that took it in would fail
// before any kernel could refuse.
void register_xla_kernels(const OpInfo& op, int slot, TF_Status* status) {
  for (const auto* side : {&op.signature.inputs, &op.signature.outputs}) {
    for (const Argument& argument : *side) {
      if (argument.dtype == DType::kString) return;
    }
  }
  if (xla_obstacle()) return;
  const auto create = function_of_slot<CreateForXla>(slot);
  register_kernels(op, {"XLA_CPU_JIT", create, compile<false>, has_no_strings},
                   status);
  register_kernels(op, {"XLA_GPU_JIT", create, compile<true>, has_no_strings},
                   status);
}

// Python calls this.
PORTABLE_EXPORT const char* portable_xla_obstacle() { return xla_obstacle(); }

}  // namespace portable::internal::tf
