// What every adapter needs to create and run an op.

#ifndef PORTABLE_PRIVATE_NODE_H_
#define PORTABLE_PRIVATE_NODE_H_

#include <memory>
#include <vector>

#include "portable/errors.h"
#include "portable/private/environment_variables.h"
#include "portable/private/executor.h"
#include "portable/private/layout.h"
#include "portable/private/object_cache.h"
#include "portable/private/op_info.h"
#include "portable/private/registry.h"

namespace portable::internal {

struct Failure {
  Code code;
  const char* message;
};

// Describes the exception that is being handled, until its handler ends.
Failure current_failure() noexcept;

// Makes a message valid UTF-8, or else Python would raise UnicodeDecodeError.
struct Printable {
  explicit Printable(const char* message) noexcept;
  char text[4096] = {};
};

// An Instance is the op's struct, with its attributes set and `init` called.
class Instance {
 public:
  Instance(const OpInfo& op, const std::vector<AttrValue>& attrs)
      : op_(op), attrs_(attrs), kernel_(op.create(attrs.data())) {}
  Instance(const OpInfo& op, RawOptions options)
      : op_(op), kernel_(op.create_from_raw(options)) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() { op_.destroy(kernel_); }

  const void* get() const { return kernel_; }
  const std::vector<AttrValue>& attrs() const { return attrs_; }

 private:
  const OpInfo& op_;
  const std::vector<AttrValue> attrs_;
  void* const kernel_;
};

// Eager mode has one node for all calls with the same attributes, and a graph
// has one for each call. So a stateful op's nodes share an Instance wherever
// eager mode's would, and what one call leaves in it reaches the next.
std::shared_ptr<const Instance> instance_for(
    const OpInfo& op, const std::vector<AttrValue>& attrs,
    const List<DType>& dtypes, const Lengths& lengths);
std::shared_ptr<const Instance> instance_for(const OpInfo& op,
                                             RawOptions options,
                                             const List<DType>&,
                                             const Lengths&);

// Every Call is one of these.
struct CallOfNode : Call {
  const OpInfo& op;
  const std::shared_ptr<const Instance>& instance;
  KeptObjects& of_node;
  KeptObjects of_call;
};

// A Node is an op in a graph. Several threads may run it at once.
class Node {
 public:
  // Takes what makes an Instance, a dtype for each type attribute, and the
  // lengths of the lists.
  template <typename Attrs>
  Node(const OpInfo& op, const Attrs& attrs, const List<DType>& dtypes,
       const Lengths& lengths = {})
      : layout_(op, lengths),
        dtypes_(dtypes),
        compute_(op.compute_for(dtypes.items)),
        gpu_compute_(gpu_compute_for(op, dtypes)),
        instance_(instance_for(op, attrs, dtypes, lengths)) {
    check(compute_ != nullptr, op.names.op, " has no kernel for these dtypes.");
    check(fault_in_variables().empty(), fault_in_variables());
  }

  const OpInfo& op() const { return layout_.op; }
  const Layout& layout() const { return layout_; }
  const Instance& instance() const { return *instance_; }
  DType input_dtype(int index) const { return dtype(layout_.inputs[index]); }
  DType output_dtype(int index) const { return dtype(layout_.outputs[index]); }
  bool has_gpu_kernel() const { return gpu_compute_ != nullptr; }

  void run(Executor& executor) const;

 private:
  void compute(CallOfNode& call) const;
  DType dtype(const Side::Tensor& tensor) const {
    const Argument& argument = tensor.argument;
    return argument.type_attr < 0 ? argument.dtype
                                  : dtypes_[argument.type_attr];
  }

  const Layout layout_;
  const List<DType> dtypes_;
  const ComputeFunction compute_, gpu_compute_;
  const std::shared_ptr<const Instance> instance_;
  mutable KeptObjects kept_;
};

// This is what is known of an input before the op runs.
struct KnownInput {
  Shape shape;
  // An input that decides a shape has all its elements here, or none.
  std::vector<Dim> values = {};
  // A state has its object for rules here, if its attributes are known.
  std::shared_ptr<void> state = nullptr;
};

// Returns the elements of a tensor of int32 or int64.
std::vector<Dim> read_sizes(const void* data, DType dtype, int64_t count);

// Applies the shape rule before the op runs. With no `instance`, a rule that
// needs attributes gives way to the partial one, if there is one.
std::vector<Shape> infer_shapes(const Layout& layout, const Instance* instance,
                                const std::vector<KnownInput>& inputs);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_NODE_H_
