// What the Python loader asks about an op that TensorFlow cannot tell it.

#include "portable/private/exact_values.h"
#include "portable/tf/adapter.h"

namespace portable::internal::tf {

PORTABLE_EXPORT bool portable_shape_needs_attrs(const char* name) noexcept {
  const OpInfo* op = find_op(name);
  return op &&
         (op->signature.shape_needs_attrs || op->signature.lengths.size > 1);
}

PORTABLE_EXPORT bool portable_has_partial_shape(const char* name) noexcept {
  const OpInfo* op = find_op(name);
  return op && op->partial_shape;
}

PORTABLE_EXPORT bool portable_only_reads(const char* name) noexcept {
  const OpInfo* op = find_op(name);
  return op && op->names.only_reads;
}

// `input` counts arguments, and not tensors.
PORTABLE_EXPORT bool portable_decides_shape(const char* name,
                                            int input) noexcept {
  const OpInfo* op = find_op(name);
  return op && op->signature.inputs[input].decides_shape;
}

PORTABLE_EXPORT void portable_infer_shapes(const char* name,
                                           const int64_t* numbers,
                                           Reply reply) noexcept {
  reply_with_shapes(name, numbers, reply);
}

// The reply is text.
PORTABLE_EXPORT void portable_exact_defaults(const char* name, const int64_t*,
                                             Reply reply) noexcept {
  reply_with(reply, [&](Serialized& numbers) {
    write_text(exact_defaults(require_op(name)), numbers);
  });
}

}  // namespace portable::internal::tf
