// Runs a Node on the buffers that XLA has allocated on a GPU. With no GPU
// kernel for its dtypes, it runs on copies in the CPU's memory.

#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "portable/private/cuda.h"
#include "portable/xla/executor.h"

namespace portable::internal::xla {
namespace {

class GpuExecutor final : public XlaExecutor {
 public:
  // `buffers` has the inputs, and then the outputs. `lender` is the call whose
  // allocator gives scratch memory, or null for the driver's.
  GpuExecutor(const Plan& plan, CUstream_st* stream, void* const* buffers,
              const FfiCall* lender)
      : XlaExecutor(plan),
        node_(*plan.node),
        stream_(stream),
        buffers_(buffers),
        lender_(lender),
        copies_(plan.inputs.size() + plan.outputs.size()) {}

  void run() {
    const int inputs = plan_.inputs.size(), all = copies_.size();
    bool must_wait = false;
    for (int i = 0; i < all; ++i) {
      if (!node_.has_gpu_kernel() ||
          (i < inputs && node_.layout().inputs[i].argument.is_in_host_memory)) {
        copies_[i].reset(Executor::allocate_scratch(bytes_of(i)).data);
        must_wait = true;
      }
    }
    for (int i = 0; i < inputs; ++i) {
      if (!copies_[i]) continue;
      cuda::copy_to_host(copies_[i].get(), buffers_[i], bytes_of(i), stream_);
    }
    if (must_wait) cuda::wait_for(stream_);
    node_.run(*this);
    if (node_.has_gpu_kernel()) return;
    for (int i = inputs; i < all; ++i) {
      cuda::copy_to_device(buffers_[i], copies_[i].get(), bytes_of(i), stream_);
    }
    cuda::wait_for(stream_);
  }

  CUstream_st* gpu_stream() override {
    return node_.has_gpu_kernel() ? stream_ : nullptr;
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    if (!gpu_stream()) return Executor::copy(to, from, bytes);
    cuda::copy_on_device(to, from, bytes, stream_);
  }

  int threads() override {
    return asked_pool() == AskedPool::kNone ? 1 : usable_cores();
  }

  // The handle of device memory is its size.
  Block allocate_scratch(int64_t bytes) override {
    if (!gpu_stream()) return Executor::allocate_scratch(bytes);
    if (!lender_) return {cuda::allocate(bytes, stream_), nullptr};
    ffi::Allocation request = {nullptr, size_t(bytes), kAlignment, nullptr};
    check<ResourceExhausted>(
        !bytes || lender_->ask(lender_->api().allocate, request),
        "The GPU has no room for ", bytes, " bytes of scratch memory.");
    return {request.data, reinterpret_cast<void*>(bytes)};
  }

  void free_scratch(Block block) noexcept override {
    if (!gpu_stream()) return Executor::free_scratch(block);
    if (!lender_) return cuda::release(block.data, stream_);
    ffi::Release request = {nullptr, size_t(block.handle), block.data};
    if (block.data) lender_->ask(lender_->api().release, request);
  }

 private:
  // XLA refuses to be asked for more, though its GPU allocators give 256.
  static constexpr size_t kAlignment = alignof(std::max_align_t);

  struct Free {
    void operator()(void* memory) const { free_aligned(memory); }
  };

  int64_t bytes_of(int buffer) const {
    const int output = buffer - int(plan_.inputs.size());
    return output < 0 ? int64_t{plan_.inputs[buffer].size()} *
                            element_bytes(node_.input_dtype(buffer))
                      : int64_t{plan_.outputs[output].size()} *
                            element_bytes(node_.output_dtype(output));
  }

  void* input_data(int index) const override {
    return copies_[index] ? copies_[index].get() : buffers_[index];
  }
  void* output_data(int index) const override {
    return input_data(plan_.inputs.size() + index);
  }

  const Node& node_;
  CUstream_st* const stream_;
  void* const* const buffers_;
  const FfiCall* const lender_;
  std::vector<std::unique_ptr<void, Free>> copies_;
};

void run_call_on_gpu(const FfiCall& call) {
  ffi::StreamQuestion question = {};
  check<Internal>(call.ask(call.api().get_stream, question) && question.stream,
                  "XLA gives the op no stream.");
  const Plan& plan = call.plan();
  std::vector<void*> buffers;
  for (size_t i = 0; i < plan.inputs.size(); ++i)
    buffers.push_back(call.input(i));
  for (size_t i = 0; i < plan.outputs.size(); ++i)
    buffers.push_back(call.output(i));
  GpuExecutor(plan, static_cast<CUstream_st*>(question.stream), buffers.data(),
              call.can_borrow() ? &call : nullptr)
      .run();
}

void abort_for_failure(std::string_view description) {
  const std::string name(op_named_in(description));
  std::fprintf(stderr,
               "%s fails under XLA: %s\nThis TensorFlow drops the errors of "
               "a program on a GPU and returns outputs that were never "
               "written, so the process ends. To get an exception, call the "
               "op outside the function that has jit_compile=True, or give "
               "Keras jit_compile=False.\n",
               name.c_str(), current_failure().message);
  std::abort();
}

template <uint32_t kTraits, bool kMustAbort>
ffi::Error* handle_on_gpu(ffi::CallFrame* frame) noexcept {
  return handle_with(frame, run_call_on_gpu, kTraits,
                     kMustAbort ? abort_for_failure : nullptr);
}

}  // namespace

ffi::Handler* gpu_handler(bool is_capturable, bool must_abort) {
  constexpr uint32_t kFits = ffi::kFitsCommandBuffers;
  if (must_abort) {
    return is_capturable ? handle_on_gpu<kFits, true> : handle_on_gpu<0, true>;
  }
  return is_capturable ? handle_on_gpu<kFits, false> : handle_on_gpu<0, false>;
}

void run_untyped_on_gpu(std::string_view description, CUstream_st* stream,
                        void* const* buffers) {
  const auto plan = plan_of(description);
  void* const* outputs =
      buffers + plan->inputs.size() + is_ordered(plan->node->op());
  std::vector<void*> tensors(buffers, buffers + plan->inputs.size());
  tensors.insert(tensors.end(), outputs, outputs + plan->outputs.size());
  GpuExecutor(*plan, stream, tensors.data(), nullptr).run();
}

}  // namespace portable::internal::xla
