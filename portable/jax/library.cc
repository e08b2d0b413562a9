// The functions that Python calls to run these ops in JAX. Their arguments and
// results have the format of private/serialization.h.

#include "portable/private/registry.h"
#include "portable/xla/call.h"

namespace portable::internal {

void accept_op(const OpInfo&, int) noexcept {}

void refuse_op(const OpInfo& op, const char* reason) noexcept {
  say_left_out(op, reason);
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
  return xla::gpu_handler(/*is_capturable=*/false, /*must_abort=*/false)(frame);
}

PORTABLE_EXPORT xla::ffi::Error* portable_jax_capturable_handler(
    xla::ffi::CallFrame* frame) noexcept {
  return xla::gpu_handler(/*is_capturable=*/true, /*must_abort=*/false)(frame);
}

}  // namespace portable::internal
