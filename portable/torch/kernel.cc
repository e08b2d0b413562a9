// Runs a Node on PyTorch's tensors. Where the op has no kernel for their
// device, it runs on copies in the CPU's memory.

#include <algorithm>
#include <cstdio>

#include "portable/private/cuda.h"
#include "portable/private/own_pool.h"
#include "portable/torch/adapter.h"

namespace portable::internal::torch {
namespace {

template <auto kDelete>
struct Deleter {
  void operator()(Handle handle) const { (api.*kDelete)(handle); }
};
template <auto kDelete>
using Owned = std::unique_ptr<void, Deleter<kDelete>>;
using Tensor = Owned<&Api::aoti_torch_delete_tensor_object>;

// Calls a function of PyTorch's whose last parameter takes the answer.
template <typename Answer, typename Function, typename... Given>
Answer ask(Function function, Given... given) {
  Answer answer;
  check<Internal>(function(given..., &answer) == 0,
                  "PyTorch cannot show the op a tensor or a device.");
  return answer;
}

struct Device {
  static Device of(const Tensor& tensor) {
    return {ask<int32_t>(api.aoti_torch_get_device_type, tensor.get()),
            ask<int32_t>(api.aoti_torch_get_device_index, tensor.get())};
  }
  bool operator==(const Device& other) const {
    return kind == other.kind && (kind == api.cpu || index == other.index);
  }

  int32_t kind = api.cpu, index = -1;
};

Shape shape_of(const Tensor& tensor, Shape shape = {}) {
  const auto* sizes = ask<int64_t*>(api.aoti_torch_get_sizes, tensor.get());
  const auto rank = ask<int64_t>(api.aoti_torch_get_dim, tensor.get());
  for (int axis = 0; axis < rank; ++axis) shape.append(sizes[axis]);
  return shape;
}

void* data_of(const Tensor& tensor) {
  return ask<void*>(api.torch_get_const_data_ptr, tensor.get());
}

Tensor allocate(const Shape& shape, DType dtype, Device device) {
  check(shape.rank() <= kMaxRank, "A tensor has too many dimensions.");
  int64_t sizes[kMaxRank], strides[kMaxRank], stride = 1;
  for (int axis = shape.rank(); axis--;) {
    sizes[axis] = shape[axis], strides[axis] = stride;
    stride *= std::max<int64_t>(sizes[axis], 1);
  }
  Handle tensor;
  const int failure = api.aoti_torch_empty_strided(
      shape.rank(), sizes, strides, api.dtypes[int(dtype)], device.kind,
      device.index, &tensor);
  check<ResourceExhausted>(!failure, "There is no room for a tensor of ",
                           name_of(dtype), " with the shape ", shape, ".");
  return Tensor(tensor);
}

// Replaces the tensor with a copy, unless it is one block on that device.
void place(Tensor& tensor, DType dtype, Device device) {
  if (Device::of(tensor) == device &&
      ask<bool>(api.aoti_torch_is_contiguous, tensor.get())) {
    return;
  }
  Tensor copy = allocate(shape_of(tensor), dtype, device);
  check<Internal>(api.aoti_torch_copy_(copy.get(), tensor.get(), false) == 0,
                  "PyTorch cannot copy a tensor for the op.");
  tensor = std::move(copy);
}

class TorchExecutor final : public Executor {
 public:
  TorchExecutor(const Node& node, std::vector<Tensor>& inputs)
      : node_(node), inputs_(inputs), outputs_(node.layout().outputs.size()) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      check_input(i);
      if (home_ == Device()) home_ = Device::of(inputs[i]);
    }
    if (home_.kind == api.cuda && node.has_gpu_kernel() &&
        api.aoti_torch_get_current_cuda_stream) {
      move_to_gpu();
    }
  }

  std::vector<Tensor> run() {
    node_.run(*this);
    for (size_t i = 0; i < outputs_.size() && !(device_ == home_); ++i) {
      place(outputs_[i], node_.output_dtype(i), home_);
    }
    return std::move(outputs_);
  }

  void* input(int index, Shape& shape) override {
    Tensor& tensor = inputs_[index];
    const Argument& argument = node_.layout().inputs[index].argument;
    const bool is_on_host = argument.is_in_host_memory || argument.is_state();
    place(tensor, node_.input_dtype(index), is_on_host ? Device() : device_);
    shape = shape_of(tensor, shape);
    return data_of(tensor);
  }

  void* allocate_output(int index, const Shape& shape, int64_t) override {
    outputs_[index] = allocate(shape, node_.output_dtype(index), device_);
    return data_of(outputs_[index]);
  }

  CUstream_st* gpu_stream() override { return stream_; }

  void copy(void* to, const void* from, int64_t bytes) override {
    if (!stream_) return Executor::copy(to, from, bytes);
    cuda::copy_on_device(to, from, bytes, stream_);
  }

  Block allocate_scratch(int64_t bytes) override {
    if (!stream_) return Executor::allocate_scratch(bytes);
    Tensor tensor = allocate({bytes}, DType::kUInt8, device_);
    return {data_of(tensor), tensor.release()};
  }

  void free_scratch(Block block) noexcept override {
    if (!stream_) return Executor::free_scratch(block);
    api.aoti_torch_delete_tensor_object(block.handle);
  }

  int threads() override {
    if (asked_pool() == AskedPool::kNone) return 1;
    return ask<uint32_t>(api.torch_get_num_threads);
  }

  bool run_together(int threads, void (*task)(void*), void* argument) override {
    std::pair both(task, argument);
    const auto run = [](int64_t, int64_t, void* erased) {
      const auto [task, argument] = *static_cast<decltype(both)*>(erased);
      task(argument);
    };
    return asked_pool() != AskedPool::kOwn &&
           api.torch_parallel_for(0, threads, 1, run, &both) == 0;
  }

  void schedule(void (*task)(void*), void* argument) override {
    schedule_on_own_pool(threads() - 1, task, argument);
  }

 private:
  void check_input(int index) const {
    const Handle tensor = inputs_[index].get();
    const char* name = node_.layout().inputs.name(index);
    check(ask<int32_t>(api.aoti_torch_get_layout, tensor) == api.strided, name,
          " must be a dense tensor. Call its to_dense().");
    const DType dtype = node_.input_dtype(index);
    check(ask<int32_t>(api.aoti_torch_get_dtype, tensor) ==
              api.dtypes[int(dtype)],
          name, " must be ", name_of(dtype), ", as it was in the trace.");
  }

  void move_to_gpu() {
    device_ = home_;
    guard_.reset(ask<Handle>(api.aoti_torch_create_cuda_guard, home_.index));
    cuda::give_thread_a_context(home_.index);
    void* stream =
        ask<void*>(api.aoti_torch_get_current_cuda_stream, home_.index);
    // PyTorch's default stream is null, which CUDA also knows by the number 1.
    stream_ = reinterpret_cast<CUstream_st*>(stream ? uintptr_t(stream) : 1);
  }

  const Node& node_;
  Owned<&Api::aoti_torch_delete_cuda_guard> guard_;
  std::vector<Tensor>& inputs_;
  std::vector<Tensor> outputs_;
  Device home_, device_;  // The outputs belong on one, and the op runs on one.
  CUstream_st* stream_ = nullptr;
};

// Takes over the tensors. `ends` gets their number after each argument.
std::vector<Tensor> take_inputs(const OpInfo& op, Handle* stack,
                                List<int>& ends) {
  std::vector<Tensor> tensors;
  tensors.reserve(op.signature.inputs.size);
  for (const Argument& argument : op.signature.inputs) {
    if (argument.is_list()) {
      const Owned<&Api::torch_delete_list> list(*stack++);
      const auto size = ask<size_t>(api.torch_list_size, list.get());
      for (size_t i = 0; i < size; ++i) {
        tensors.emplace_back(
            ask<Handle>(api.torch_list_get_item, list.get(), i));
      }
    } else {
      tensors.emplace_back(*stack++);
    }
    ends.add(tensors.size());
  }
  return tensors;
}

void give_outputs(const Layout& layout, std::vector<Tensor> tensors,
                  Handle* stack) {
  for (int i = 0; i < layout.op.signature.outputs.size; ++i) {
    const int start = layout.outputs.start(i),
              end = layout.outputs.start(i + 1);
    if (!layout.op.signature.outputs[i].is_list()) {
      stack[i] = tensors[start].release();
      continue;
    }
    stack[i] = ask<Handle>(api.torch_new_list_reserve_size, end - start);
    for (int at = start; at < end; ++at) {
      api.torch_list_push_back(stack[i], tensors[at].release());
    }
  }
}

void run(int slot, Handle* stack) {
  const OpInfo& op = *op_in_slot(slot);
  const Owned<&Api::torch_delete_string> settings(stack[0]);
  List<int> ends;
  std::vector<Tensor> inputs = take_inputs(op, stack + 1, ends);
  const auto node =
      node_for(slot, ask<const char*>(api.torch_string_c_str, settings.get()));
  const Layout& layout = node->layout();
  for (int i = 0; i < ends.size; ++i) {
    check(ends[i] == layout.inputs.start(i + 1), op.names.inputs[i],
          " must have as many items as it had in the trace.");
  }
  for (const Side* side : {&layout.inputs, &layout.outputs}) {
    for (int i = 0; i < side->size(); ++i) {
      const DType dtype =
          side == &layout.inputs ? node->input_dtype(i) : node->output_dtype(i);
      check(dtype != DType::kString, "PyTorch has no strings.");
    }
  }
  give_outputs(layout, TorchExecutor(*node, inputs).run(), stack);
}

// PyTorch's own exception leaves this, so nothing here has a destructor.
[[gnu::noinline]] void run_or_raise(int slot, Handle* stack) {
  char message[sizeof(Printable) + 256];
  try {
    return run(slot, stack);
  } catch (...) {
    std::snprintf(message, sizeof message, "%s: %s",
                  op_in_slot(slot)->declared_name,
                  Printable(current_failure().message).text);
  }
  api.aoti_torch_check(false, "run", "", 0, message);
}

template <int kSlot>
struct KernelOf {
  static void call(Handle* stack, uint64_t, uint64_t) {
    run_or_raise(kSlot, stack);
  }
};

}  // namespace

Kernel* kernel_of_slot(int slot) { return function_of_slot<KernelOf>(slot); }

}  // namespace portable::internal::torch
