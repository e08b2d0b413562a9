// Runs a Node as a TensorFlow kernel.

#include <forward_list>

#include "portable/private/cuda.h"
#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

void append_dims(const TF_Tensor* tensor, Shape& shape) {
  for (int axis = 0, rank = TF_NumDims(tensor); axis < rank; ++axis) {
    shape.append(TF_Dim(tensor, axis));
  }
}

// Deletes each TF_Tensor at once. The context keeps the memory, and gives an
// input's to an output only if nothing else refers to it.
class TensorFlowExecutor final : public Executor {
 public:
  TensorFlowExecutor(const Node& node, TF_OpKernelContext* context,
                     TF_Status* status, CUstream_st* stream)
      : node_(node),
        context_(context),
        status_(status),
        stream_(stream),
        variables_(node, context, status, stream != nullptr) {}

  CUstream_st* gpu_stream() override { return stream_; }

  void* input(int index, Shape& shape) override {
    if (index < node_.layout().variables) {
      const OwnedTensor tensor = variables_.tensor(index);
      append_dims(tensor.get(), shape);
      return TF_TensorData(tensor.get());
    }
    void* data =
        TF_TensorData(get_input(context_, index, shape, status_).get());
    if (node_.input_dtype(index) != DType::kString) return data;
    return string_inputs_.emplace_front(read_strings(data, shape.size()))
        .data();
  }

  void* allocate_output(int index, const Shape& shape, int64_t size) override {
    const bool is_string = node_.output_dtype(index) == DType::kString;
    const int reused = node_.layout().reused_input(index);
    int64_t dims[256];
    int rank = 0, forwarded = 0;
    for (const Dim dim : shape) dims[rank++] = dim;
    const bool may_reuse = reused >= 0 && !is_string;
    const OwnedTensor tensor(TF_ForwardInputOrAllocateOutput(
        context_, &reused, may_reuse, index, dims, rank, &forwarded, status_));
    throw_if_failed(status_);
    void* data = TF_TensorData(tensor.get());
    if (!is_string) return data;
    string_outputs_.push_front({std::vector<std::string>(size), data});
    return string_outputs_.front().strings.data();
  }

  // The state lasts as long as the tensor's memory does.
  void give_token(int index, const Token& token) override {
    const auto release = [](void* data, size_t, void*) {
      release_state(*std::unique_ptr<Token>(static_cast<Token*>(data)));
    };
    const int64_t size = 2;
    const OwnedTensor tensor(
        TF_NewTensor(number_of(DType::kInt64), &size, 1, new Token(token),
                     sizeof token.numbers, release, nullptr));
    TF_SetOutput(context_, index, tensor.get(), status_);
    throw_if_failed(status_);
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    if (!stream_) return Executor::copy(to, from, bytes);
    cuda::copy_on_device(to, from, bytes, stream_);
  }

  Block allocate_scratch(int64_t bytes) override {
    const OwnedStatus status(TF_NewStatus());
    TF_AllocatorAttributes attributes = {
        offsetof(TF_AllocatorAttributes, on_host) + 1, stream_ == nullptr};
    OwnedTensor tensor(TF_AllocateTemp(context_, number_of(DType::kUInt8),
                                       &bytes, 1, &attributes, status.get()));
    throw_if_failed(status.get());
    return {TF_TensorData(tensor.get()), tensor.release()};
  }

  void free_scratch(Block block) noexcept override {
    TF_DeleteTensor(static_cast<TF_Tensor*>(block.handle));
  }

  int threads() override { return pool_threads(context_); }

  void schedule(void (*task)(void*), void* argument) override {
    pool_schedule(context_, task, argument);
  }

  void write_string_outputs() const {
    for (const auto& [strings, tensor] : string_outputs_)
      write_strings(strings, tensor);
  }

 private:
  struct StringOutput {
    std::vector<std::string> strings;
    void* tensor;
  };

  const Node& node_;
  TF_OpKernelContext* const context_;
  TF_Status* const status_;
  CUstream_st* const stream_;
  const LockedVariables variables_;
  std::forward_list<std::vector<std::string_view>> string_inputs_;
  std::forward_list<StringOutput> string_outputs_;
};

void run_kernel(void* kernel, TF_OpKernelContext* context,
                bool is_on_gpu) noexcept {
  const OwnedStatus status(TF_NewStatus());
  try {
    const Node& node = static_cast<const Kernel*>(kernel)->node;
    TensorFlowExecutor executor(node, context, status.get(),
                                is_on_gpu ? stream_of(context) : nullptr);
    node.run(executor);
    executor.write_string_outputs();
  } catch (...) {
    set_to_current_failure(status.get());
    TF_OpKernelContext_Failure(context, status.get());
  }
}

}  // namespace

OwnedTensor get_input(TF_OpKernelContext* context, int index, Shape& shape,
                      TF_Status* status) {
  TF_Tensor* result = nullptr;
  TF_GetInput(context, index, &result, status);
  OwnedTensor tensor(result);
  throw_if_failed(status);
  append_dims(result, shape);
  return tensor;
}

void run_on_cpu(void* kernel, TF_OpKernelContext* context) noexcept {
  run_kernel(kernel, context, false);
}

void run_on_gpu(void* kernel, TF_OpKernelContext* context) noexcept {
  run_kernel(kernel, context, true);
}

}  // namespace portable::internal::tf
