// Runs a Node as a TFLite kernel.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <forward_list>
#include <new>

#include "portable/lite/adapter.h"
#include "portable/lite/kernels.h"
#include "portable/private/own_pool.h"

namespace portable::internal::lite {
namespace {

std::atomic<int64_t> invocations = 0;

void check_holds(const Tensor& tensor, const Shape& shape, DType dtype,
                 const char* name) {
  const size_t count = int64_t(shape.size());
  check(count == 0 ||
            (tensor.data && count <= tensor.bytes / element_bytes(dtype)),
        name, " holds less data than its shape, ", shape, ", needs.");
}

class Kernel {
 public:
  Kernel(const OpInfo& op, std::string_view options, const LiteNode* original)
      : op_(op), options_(options) {
    if (original) connect(*original);
  }

  const char* name() const { return op_.names.op; }
  void prepare(LiteContext& context, const LiteNode& node);
  void invoke(LiteContext& context) const;

 private:
  class LiteExecutor;

  void connect(const LiteNode& node) {
    inputs_.assign(node.inputs->begin(),
                   node.inputs->begin() + node.inputs->size);
    outputs_.assign(node.outputs->begin(),
                    node.outputs->begin() + node.outputs->size);
    is_connected_ = true;
  }
  void check_tensors(const LiteContext& context) const;
  KnownInput known_input(const LiteContext& context, int index) const;

  const OpInfo& op_;
  const std::string options_;
  // These are indices into the context's tensors. A delegate's node lists them
  // in another order, and leaves out an output that nothing reads.
  std::vector<int> inputs_, outputs_;
  bool is_connected_ = false;
  std::vector<bool> read_outputs_;
  std::unique_ptr<Node> node_;
};

void Kernel::check_tensors(const LiteContext& context) const {
  for (const auto* indices : {&inputs_, &outputs_}) {
    for (const int index : *indices) {
      check(size_t(index) < context.tensor_count,
            "The node leaves out a tensor, but keeps a place for it.");
    }
  }
  for (const int index : outputs_) {
    const auto uses = std::count(inputs_.begin(), inputs_.end(), index) +
                      std::count(outputs_.begin(), outputs_.end(), index);
    check(uses == 1 && context.tensors[index].storage != kReadOnly,
          "An output of the node is a constant, or another of its tensors.");
  }
}

std::vector<DType> dtypes_of(const LiteContext& context,
                             const std::vector<int>& indices,
                             const List<const char*>& names) {
  std::vector<DType> dtypes;
  for (const int index : indices) {
    const int at = dtypes.size();
    const bool is_named = int(indices.size()) == names.size;
    dtypes.push_back(
        dtype_of(context.tensors[index], is_named ? names[at] : "A tensor"));
  }
  return dtypes;
}

// Only a constant has its values before the model runs.
KnownInput Kernel::known_input(const LiteContext& context, int index) const {
  const Tensor& tensor = context.tensors[inputs_[index]];
  const Side& side = node_->layout().inputs;
  KnownInput known = {shape_of(tensor, side.name(index))};
  if (side[index].argument.decides_shape && tensor.storage == kReadOnly) {
    const DType dtype = node_->input_dtype(index);
    check_holds(tensor, known.shape, dtype, side.name(index));
    known.values = read_sizes(tensor.data, dtype, known.shape.size());
  }
  return known;
}

void Kernel::prepare(LiteContext& context, const LiteNode& node) {
  check<Unimplemented>(
      op_.names.purpose == Purpose::kDeclared && !op_.signature.has_state() &&
          !op_.signature.variables(),
      "TFLite cannot hold its state or variable. Serve a SavedModel.");
  if (!is_connected_) connect(node);
  check_tensors(context);
  if (!node_) {
    node_ = create_node(op_, options_,
                        dtypes_of(context, inputs_, op_.names.inputs),
                        dtypes_of(context, outputs_, op_.names.outputs));
  }

  std::vector<KnownInput> given;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    given.push_back(known_input(context, i));
  }
  const std::vector<Shape> shapes =
      infer_shapes(node_->layout(), &node_->instance(), given);
  const Ints& listed = *node.outputs;
  read_outputs_.assign(outputs_.size(), false);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!std::count(listed.begin(), listed.end(), outputs_[i])) continue;
    read_outputs_[i] = true;
    Tensor& tensor = context.tensors[outputs_[i]];
    // A dynamic tensor keeps XNNPACK from the graph, so few are made dynamic.
    if (!shapes[i].size().known() || node_->output_dtype(i) == DType::kString) {
      make_dynamic(tensor);
    } else {
      resize(context, tensor, shapes[i]);
    }
  }
}

class Kernel::LiteExecutor final : public Executor {
 public:
  LiteExecutor(const Kernel& kernel, LiteContext& context)
      : kernel_(kernel), node_(*kernel.node_), context_(context) {}
  ~LiteExecutor() {
    for (const Block block : blocks_) free_scratch(block);
  }

  void* input(int index, Shape& shape) override {
    const Tensor& tensor = context_.tensors[kernel_.inputs_[index]];
    const char* name = node_.layout().inputs.name(index);
    for (const Dim size : shape_of(tensor, name)) shape.append(size);
    const DType dtype = node_.input_dtype(index);
    if (dtype == DType::kString) {
      return string_inputs_.emplace_front(read_strings(tensor, shape.size()))
          .data();
    }
    const size_t count = int64_t(shape.size()), each = element_bytes(dtype);
    check_holds(tensor, shape, dtype, name);
    // A constant lies in the model's file, at any address.
    if (count == 0 || reinterpret_cast<uintptr_t>(tensor.data) % each == 0) {
      return tensor.data;
    }
    return std::memcpy(temporary(count * each), tensor.data, count * each);
  }

  void* allocate_output(int index, const Shape& shape, int64_t size) override {
    const DType dtype = node_.output_dtype(index);
    if (dtype == DType::kString) {
      string_outputs_.push_front(
          {index, shape, std::vector<std::string>(size)});
      return string_outputs_.front().strings.data();
    }
    const size_t bytes = size * element_bytes(dtype);
    if (!is_read(index)) return temporary(bytes);
    Tensor& tensor = output(index);
    if (tensor.storage == kDynamic) resize(context_, tensor, shape);
    check<Internal>(shape_of(tensor, shape.name()) == shape,
                    "An input was resized. Allocate the tensors again.");
    if (bytes && !(tensor.data && tensor.bytes >= bytes))
      throw std::bad_alloc();
    return tensor.data;
  }

  // The number is -1 unless the app has chosen one.
  int threads() override { return std::max(context_.threads, 1); }
  void schedule(void (*task)(void*), void* argument) override {
    schedule_on_own_pool(threads() - 1, task, argument);
  }

  void write_string_outputs() const {
    for (const auto& [index, shape, strings] : string_outputs_) {
      if (is_read(index))
        write_strings(context_, output(index), shape, strings);
    }
  }

 private:
  struct StringOutput {
    int index;
    Shape shape;
    std::vector<std::string> strings;
  };

  bool is_read(int index) const { return kernel_.read_outputs_[index]; }
  Tensor& output(int index) const {
    return context_.tensors[kernel_.outputs_[index]];
  }
  void* temporary(size_t bytes) {
    Block& block = blocks_.emplace_front();
    block = allocate_scratch(bytes);
    return block.data;
  }

  const Kernel& kernel_;
  const Node& node_;
  LiteContext& context_;
  std::forward_list<Block> blocks_;
  std::forward_list<std::vector<std::string_view>> string_inputs_;
  std::forward_list<StringOutput> string_outputs_;
};

void Kernel::invoke(LiteContext& context) const {
  check<FailedPrecondition>(node_ != nullptr, "Allocate the tensors first.");
  LiteExecutor executor(*this, context);
  node_->run(executor);
  executor.write_string_outputs();
  invocations.fetch_add(1, std::memory_order_relaxed);
}

template <typename Step>
Status guarded(LiteContext* context, LiteNode* node, Step step) noexcept {
  auto* kernel = static_cast<Kernel*>(node->user_data);
  try {
    if (!kernel) throw std::bad_alloc();
    step(*kernel);
    return kOk;
  } catch (...) {
    // Python decodes the message as UTF-8, and a model may hold any bytes.
    char message[900] = {};
    const char* text = current_failure().message;
    for (size_t i = 0; text[i] && i + 1 < sizeof(message); ++i) {
      message[i] = text[i] & 0x80 ? '?' : text[i];
    }
    context->report_error(context, "%s: %s\n",
                          kernel ? kernel->name() : "A portable op", message);
    return kError;
  }
}

Status prepare(LiteContext* context, LiteNode* node) {
  return guarded(context, node,
                 [&](Kernel& kernel) { kernel.prepare(*context, *node); });
}

Status invoke(LiteContext* context, LiteNode* node) {
  return guarded(context, node,
                 [&](Kernel& kernel) { kernel.invoke(*context); });
}

void destroy(LiteContext*, void* kernel) {
  delete static_cast<Kernel*>(kernel);
}

}  // namespace

void* new_kernel(const OpInfo& op, std::string_view options,
                 const LiteNode* original) noexcept {
  try {
    return new Kernel(op, options, original);
  } catch (const std::bad_alloc&) {
    return nullptr;  // `init` cannot fail, so `prepare` reports it.
  }
}

Registration registration_with(decltype(Registration::init) init,
                               const char* name) {
  return {init, destroy, prepare, invoke, nullptr, kCustomOp, name, 1, {}};
}

}  // namespace portable::internal::lite

int64_t portable_lite_invocations() {
  return portable::internal::lite::invocations;
}
