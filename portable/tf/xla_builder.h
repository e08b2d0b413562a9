// Adds a custom call to the program that TensorFlow is compiling with XLA.

#ifndef PORTABLE_TF_XLA_BUILDER_H_
#define PORTABLE_TF_XLA_BUILDER_H_

#include <optional>
#include <string>
#include <vector>

#include "portable/tf/adapter.h"

namespace portable::internal::tf {

// Says why no op may run under this TensorFlow's XLA, or returns null. It calls
// none of TensorFlow's C++.
const char* xla_obstacle();

// Returns whether XLA lends a custom call its threads.
bool xla_has_threads();

// This has room for an object of TensorFlow's, whose size differs by version.
struct alignas(64) Opaque {
  char bytes[4096];
};

class XlaBuilder {
 public:
  // Throws Unimplemented unless TensorFlow has what this needs.
  XlaBuilder(TF_OpKernelContext* context, bool is_on_gpu);

  bool has_static_shape(int input);
  // Returns the elements of an input, if they are known while compiling.
  std::optional<std::vector<Dim>> constant(int input, DType dtype,
                                           int64_t count);

  // Makes the node's outputs those of a call with this description. Throws
  // Unimplemented if the op is stateful, and its order cannot be kept.
  void add_call(const Node& node, const std::string& description,
                const std::vector<Shape>& inputs,
                const std::vector<Shape>& outputs);

 private:
  Opaque context_;
  const bool is_on_gpu_;
};

}  // namespace portable::internal::tf

#endif  // PORTABLE_TF_XLA_BUILDER_H_
