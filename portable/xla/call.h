// Runs an op as a custom call in a program that XLA has compiled.
//
// Such a program outlives whatever compiled it, and may be cached on disk. So
// all that a call needs is in its *description*, a line of text.
//
// XLA orders calls only by their data. So the call of a stateful op has one
// more input and one more output, after its own, which link it to the calls
// before and after it. Nothing reads or writes them.

#ifndef PORTABLE_XLA_CALL_H_
#define PORTABLE_XLA_CALL_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "portable/private/serialization.h"
#include "portable/xla/ffi.h"

namespace portable::internal::xla {

// Returns whether the order and the count of the op's calls matter, so that
// each has those two links.
inline bool is_ordered(const OpInfo& op) {
  return op.names.is_stateful && !op.names.only_reads;
}

// description.cc

inline constexpr size_t kFingerprintDigits = 16;
inline constexpr char kOtherBuild[] =
    "This program was compiled for another build of the op. Compile it again, "
    "without a cache.";

// `node` has the attributes, and then a number for each type attribute.
// `shapes` has those of the inputs, and then those of the outputs. With
// `threads` above 0, the call uses that many of the library's own, and not
// XLA's.
std::string describe_call(const OpInfo& op, const Serialized& node,
                          const Serialized& shapes, int threads);

std::string_view op_named_in(std::string_view description);

struct Plan {
  std::shared_ptr<const Node> node;
  std::vector<Shape> inputs, outputs;
  int threads;
};

Plan read_plan(std::string_view description);

// plans.cc

// Calls with equal attributes share a node, so its `init` runs once.
std::shared_ptr<const Plan> plan_of(std::string_view description);

// cpu_handler.cc and gpu_handler.cc

// The description is the call's one attribute.
ffi::Error* handle(ffi::CallFrame* frame) noexcept;
// Some frameworks drop an error, and return outputs that were never written. No
// value would show the failure in all that is computed from those, so with
// `must_abort` the handler prints the error and ends the process.
ffi::Handler* gpu_handler(bool is_capturable, bool must_abort);

// These serve an XLA that has no FFI, and throw. `buffers` has the inputs, and
// then the outputs.
void run_untyped_on_gpu(std::string_view description, CUstream_st* stream,
                        void* const* buffers);
void run_untyped(std::string_view description, void* const* inputs,
                 void* const* outputs);

}  // namespace portable::internal::xla

#endif  // PORTABLE_XLA_CALL_H_
