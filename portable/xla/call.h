// Runs an op as a custom call in a program that XLA has compiled.
//
// Such a program outlives whatever compiled it, and may be cached on disk. So
// all that a call needs is in its *description*, a line of text.

#ifndef PORTABLE_XLA_CALL_H_
#define PORTABLE_XLA_CALL_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "portable/private/words.h"
#include "portable/xla/ffi.h"

namespace portable::internal::xla {

// description.cc

// `node` has the attributes, and then a word for each type attribute. `shapes`
// has those of the inputs, and then those of the outputs. With `threads` above
// 0, the call uses that many of the library's own, and not XLA's.
std::string describe_call(const OpInfo& op, const Words& node,
                          const Words& shapes, int threads);

struct Plan {
  std::shared_ptr<const Node> node;
  std::vector<Shape> inputs, outputs;
  int threads;
  Words node_words;
};

// Calls with equal attributes share a node, so its `init` runs once.
std::shared_ptr<const Plan> plan_of(std::string_view description);

// cpu_handler.cc and gpu_handler.cc

// The description is the call's one attribute.
ffi::Error* handle(ffi::CallFrame* frame) noexcept;
ffi::Error* handle_on_gpu(ffi::CallFrame* frame) noexcept;
// For a host that may drop an error. It also prints it.
ffi::Error* handle_on_gpu_aloud(ffi::CallFrame* frame) noexcept;

// For an XLA that has no FFI. They throw. `buffers` has the inputs, and then
// the outputs.
void run_untyped_on_gpu(std::string_view description, CUstream_st* stream,
                        void* const* buffers);
void run_untyped(std::string_view description, void* const* inputs,
                 void* const* outputs);

}  // namespace portable::internal::xla

#endif  // PORTABLE_XLA_CALL_H_
