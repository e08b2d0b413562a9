// The functions that Python calls to run these ops in JAX. Their arguments and
// results have the format of private/serialization.h.

#include <cstdio>

#include "portable/private/registry.h"
#include "portable/xla/call.h"

namespace portable::internal {
namespace {

void write_arguments(const OpInfo& op, const List<const char*>& names,
                     const List<Argument>& arguments, Serialized& numbers) {
  numbers.push_back(names.size);
  for (int i = 0; i < names.size; ++i) {
    const Argument& each = arguments[i];
    write_text(names[i], numbers);
    write_text(each.type_attr < 0 ? name_of(each.dtype) : "", numbers);
    write_text(
        each.type_attr < 0 ? "" : op.names.type_attrs[each.type_attr].name,
        numbers);
    write_text(each.is_list() ? op.signature.lengths[each.length].name : "",
               numbers);
    numbers.insert(numbers.end(), {each.is_dynamic, each.decides_shape});
  }
}

void write_attribute_types(const OpInfo& op, Serialized& numbers) {
  const auto types = attribute_types(op);
  std::vector<AttrValue> defaults(types.size());
  op.defaults(defaults.data());
  numbers.push_back(types.size());
  for (int i = 0; i < int(types.size()); ++i) {
    const auto& [name, type] = types[i];
    write_text(name, numbers);
    const bool is_required =
        i >= op.names.attrs.size || op.names.attrs[i].is_required;
    numbers.insert(numbers.end(), {int(type.kind), type.is_list, is_required});
    write_attribute(defaults[i], numbers);
  }
}

void write_type_attributes(const OpInfo& op, Serialized& numbers) {
  numbers.push_back(op.names.type_attrs.size);
  for (int i = 0; i < op.names.type_attrs.size; ++i) {
    const auto [name, fallback] = op.names.type_attrs[i];
    write_text(name, numbers);
    write_text(fallback == DType::kNone ? "" : name_of(fallback), numbers);
    numbers.push_back(op.signature.allowed_types[i].size);
    for (const DType dtype : op.signature.allowed_types[i]) {
      write_text(name_of(dtype), numbers);
      numbers.push_back(int(dtype));
    }
  }
}

}  // namespace

void accept_op(const OpInfo&, int) noexcept {}

// The build of TensorFlow's library, from the same sources, has failed already.
void refuse_op(const OpInfo& op, const char* reason) noexcept {
  std::fprintf(stderr, "The portable op %s is left out. %s\n", op.names.op,
               reason);
}

PORTABLE_EXPORT void portable_jax_definitions(Reply reply) noexcept {
  reply_with(reply, [](Serialized& numbers) {
    numbers.push_back(0);
    for (; const OpInfo* op = op_in_slot(numbers[0]); ++numbers[0]) {
      write_text(op->names.op, numbers);
      numbers.push_back(xla::is_ordered(*op));
      write_arguments(*op, op->names.inputs, op->signature.inputs, numbers);
      write_arguments(*op, op->names.outputs, op->signature.outputs, numbers);
      write_attribute_types(*op, numbers);
      write_type_attributes(*op, numbers);
    }
  });
}

PORTABLE_EXPORT void portable_jax_shapes(const char* op, const int64_t* numbers,
                                         Reply reply) noexcept {
  reply_with_shapes(op, numbers, reply);
}

// `numbers` has two lists: the node's settings, and the shapes. The reply is
// text.
PORTABLE_EXPORT void portable_jax_describe_call(const char* op,
                                                const int64_t* numbers,
                                                Reply reply) noexcept {
  reply_with(reply, [&](Serialized& result) {
    const int64_t* shapes = numbers + 1 + numbers[0];
    write_text(
        xla::describe_call(require_op(op), Serialized(numbers + 1, shapes),
                           Serialized(shapes + 1, shapes + 1 + shapes[0]), 0),
        result);
  });
}

PORTABLE_EXPORT xla::ffi::Error* portable_jax_handler(
    xla::ffi::CallFrame* frame) noexcept {
  return xla::handle(frame);
}

PORTABLE_EXPORT xla::ffi::Error* portable_jax_gpu_handler(
    xla::ffi::CallFrame* frame) noexcept {
  return xla::handle_on_gpu(frame);
}

}  // namespace portable::internal
