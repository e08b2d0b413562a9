#include "portable/private/node.h"

#include <cstring>
#include <new>

#include "portable/private/held_states.h"

namespace portable::internal {
namespace {

// Holds a Buffer for each tensor. Unless a list is long they lie on the stack,
// where only as many are initialised as the node has.
class Buffers {
 public:
  explicit Buffers(const Side& side)
      : count_(side.size()),
        items_(count_ <= kMaxItems ? few_
                                   : static_cast<Buffer*>(operator new(
                                         count_ * sizeof(Buffer)))) {
    for (int i = 0; i < count_; ++i)
      (new (items_ + i) Buffer)->shape.set_name(side.name(i));
  }
  ~Buffers() {
    for (int i = 0; i < count_; ++i) items_[i].~Buffer();
    if (count_ > kMaxItems) operator delete(items_);
  }

  Buffer& operator[](int index) const { return items_[index]; }
  Buffer* data() const { return items_; }

 private:
  const int count_;
  Buffer* const items_;
  union {
    Buffer few_[kMaxItems];
  };
};

// The tensor keeps its name.
void set_shape(Buffer& tensor, const Shape& shape) {
  const char* name = tensor.shape.name();
  tensor.shape = shape;
  tensor.shape.set_name(name);
}

// A framework may abort on a shape that this refuses.
void check_output_shape(const Shape& shape) {
  const char* name = shape.name();
  if (!shape.has_rank()) return;
  check(shape.rank() <= kMaxRank, name, " would have over ", kMaxRank,
        " dimensions.");
  int64_t bytes = sizeof(std::string);  // No element is larger.
  for (const Dim dim : shape) {
    const int64_t size = dim.value_or(0);
    check(size >= 0, name, " would have the shape ", shape,
          ", with a negative size. Check the sizes that the op is given. In a "
          "shape rule, write `unknown` for one that depends on data.");
    check(!__builtin_mul_overflow(bytes, size ? size : 1, &bytes), name,
          " would have the shape ", shape, ", which is too large.");
  }
}

const Buffer& allocate(Call& call, int index) {
  Buffer& output = call.outputs.tensors[index];
  check_output_shape(output.shape);
  const Dim size = output.shape.size();
  check<Internal>(size.known(), output.shape.name(), " has the shape ",
                  output.shape,
                  ". If that depends on data, make it a DynamicOutput, and "
                  "allocate it with known sizes.");
  output.size = size;
  output.data = call.executor.allocate_output(index, output.shape, output.size);
  output.is_allocated = true;
  return output;
}

// The author's rule knows nothing of the outputs that hold new values.
void apply_rule(ShapeRule rule, const Layout& layout, const void* kernel,
                const Arguments& inputs, Arguments outputs) {
  while (outputs.size &&
         layout.op.signature.outputs[outputs.size - 1].is_new_value) {
    const int index = outputs.starts[--outputs.size];
    set_shape(outputs.tensors[index],
              inputs.tensors[layout.reused_input(index)].shape);
  }
  rule(kernel, inputs, outputs);
}

}  // namespace

void set_all_shapes(const Arguments& outputs, const Shape& shape) {
  for (int i = 0; i < outputs.tensor_count(); ++i) {
    set_shape(outputs.tensors[i], shape);
  }
}

void set_argument_shapes(const Arguments& outputs, const Shape* shapes) {
  for (int argument = 0; argument < outputs.size; ++argument) {
    for (int item = 0; item < outputs.length(argument); ++item) {
      set_shape(outputs.begin(argument)[item], shapes[argument]);
    }
  }
}

void set_tensor_shapes(const Arguments& outputs, const Shape* shapes,
                       size_t count) {
  check(count == size_t(outputs.tensor_count()), "The shape rule gives ", count,
        " shapes, but the outputs are ", outputs.tensor_count(), " tensors.");
  for (size_t i = 0; i < count; ++i) set_shape(outputs.tensors[i], shapes[i]);
}

const Buffer& allocate_dynamic_output(Call& call, int index,
                                      const Shape& shape) {
  Buffer& output = call.outputs.tensors[index];
  const char* name = output.shape.name();
  check<Internal>(!output.is_allocated, name, " is allocated twice.");
  check<Internal>(shape == output.shape, name, " is allocated with the shape ",
                  shape, ", but the shape rule gives ", output.shape, ".");
  set_shape(output, shape);
  return allocate(call, index);
}

std::vector<Dim> read_sizes(const void* data, DType dtype, int64_t count) {
  std::vector<Dim> sizes(count);
  const auto read = [&](auto number) {
    // A constant in a model's file may lie at any address.
    const char* from = static_cast<const char*>(data);
    for (Dim& size : sizes) {
      std::memcpy(&number, std::exchange(from, from + sizeof number),
                  sizeof number);
      size = number;
      check(size.known(), "The size ", number, " is out of range.");
    }
  };
  dtype == DType::kInt32 ? read(int32_t()) : read(int64_t());
  return sizes;
}

void Node::run(Executor& executor) const {
  const Buffers inputs(layout_.inputs), outputs(layout_.outputs);
  std::vector<std::vector<Dim>> sizes;
  for (int i = 0; i < layout_.inputs.size(); ++i) {
    Buffer& input = inputs[i];
    input.data = executor.input(i, input.shape);
    input.size = input.shape.size();
    if (layout_.inputs[i].argument.decides_shape) {
      sizes.push_back(read_sizes(input.data, input_dtype(i), input.size));
      input.values = sizes.back().data();
    }
  }
  CallOfNode call = {{executor, layout_.inputs.over(inputs.data()),
                      layout_.outputs.over(outputs.data())},
                     op(),
                     instance_,
                     kept_,
                     {}};
  if (!layout_.has_state) {
    apply_rule(op().shape, layout_, instance_->get(), call.inputs,
               call.outputs);
    return compute(call);
  }
  HeldStates states(layout_, inputs.data());
  apply_rule(op().shape, layout_, instance_->get(), call.inputs, call.outputs);
  states.lock();
  compute(call);
  states.finish();
}

void Node::compute(CallOfNode& call) const {
  for (int i = 0; i < layout_.outputs.size(); ++i) {
    const Argument& argument = layout_.outputs[i].argument;
    if (argument.is_dynamic) continue;
    const Buffer& output = allocate(call, i);
    if (!argument.is_new_value) continue;
    void*& old = call.inputs.tensors[layout_.reused_input(i)].data;
    if (old != output.data) {
      call.executor.copy(output.data, old,
                         output.size * element_bytes(output_dtype(i)));
    }
    old = output.data;
  }
  const bool is_on_gpu = call.executor.gpu_stream() != nullptr;
  (is_on_gpu ? gpu_compute_ : compute_)(instance_->get(), call);
  for (int i = 0; i < layout_.outputs.size(); ++i) {
    check<Internal>(call.outputs.tensors[i].is_allocated,
                    "The op did not allocate ", layout_.outputs[i].name, ".");
  }
}

std::vector<Shape> infer_shapes(const Layout& layout, const Instance* instance,
                                const std::vector<KnownInput>& given) {
  const Buffers inputs(layout.inputs), outputs(layout.outputs);
  std::vector<Shape> results(layout.outputs.size(), Shape::of_unknown_rank());
  for (int i = 0; i < layout.inputs.size(); ++i) {
    const auto& [shape, values, state] = given.at(i);
    if (layout.inputs[i].argument.is_state() && !state) return results;
    set_shape(inputs[i], shape);
    const bool are_whole = int64_t(values.size()) == shape.size().value_or(-1);
    inputs[i].values = are_whole ? values.data() : nullptr;
    inputs[i].data = state.get();
  }
  const OpInfo& op = layout.op;
  const bool can_apply = instance || !op.signature.shape_needs_attrs;
  const ShapeRule rule = can_apply ? op.shape : op.partial_shape;
  if (!rule) return results;
  try {
    apply_rule(rule, layout, instance ? instance->get() : nullptr,
               layout.inputs.over(inputs.data()),
               layout.outputs.over(outputs.data()));
  } catch (const NotKnownYet&) {
    return results;
  }
  for (int i = 0; i < layout.outputs.size(); ++i) {
    check_output_shape(results[i] = outputs[i].shape);
  }
  return results;
}

}  // namespace portable::internal
