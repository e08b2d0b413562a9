// What every adapter needs to create and run an op.

#ifndef PORTABLE_PRIVATE_RUNTIME_H_
#define PORTABLE_PRIVATE_RUNTIME_H_

#include <vector>

#include "portable/errors.h"
#include "portable/private/host.h"
#include "portable/private/op_info.h"

namespace portable::internal {

struct Failure {
  Code code;
  const char* message;
};

// Describes the exception that is being handled, until its handler ends.
Failure current_failure() noexcept;

// The op's struct, with its attributes set and `init` called.
class State {
 public:
  State(const OpInfo& op, const std::vector<AttrValue>& attrs)
      : op_(op), kernel_(op.create(attrs.data())) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { op_.destroy(kernel_); }

  const void* get() const { return kernel_; }

 private:
  const OpInfo& op_;
  void* const kernel_;
};

// An op in a graph. Several threads may run it at once.
class Node {
 public:
  // Takes a value for each attribute, and a dtype for each type attribute.
  Node(const OpInfo& op, const std::vector<AttrValue>& attrs,
       const List<DType>& dtypes);

  const OpInfo& op() const { return op_; }
  DType dtype(const Argument& argument) const {
    return argument.type_attr < 0 ? argument.dtype
                                  : dtypes_[argument.type_attr];
  }

  void run(Host& host) const;

 private:
  const OpInfo& op_;
  const List<DType> dtypes_;
  const ComputeFunction compute_;
  const State state_;
};

// Applies the shape rule before the op runs. `state` may be null unless the
// rule needs attributes.
std::vector<Shape> infer_shapes(const OpInfo& op, const State* state,
                                const std::vector<Shape>& inputs);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_RUNTIME_H_
