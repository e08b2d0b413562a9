// Tells tfop::Stream which stream an op runs on. It needs no CUDA header.

#ifndef GPU_STREAM_KERNEL_SCOPE_H_
#define GPU_STREAM_KERNEL_SCOPE_H_

#include "gpu/stream/current.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "xla/stream_executor/stream.h"

namespace tfop {

// Make one at the start of Compute. On the CPU, it does nothing.
class KernelScope {
 public:
  explicit KernelScope(tensorflow::OpKernelContext* context)
      : outer_(internal::current_stream) {
    const auto* device = context->op_device_context();
    if (device && device->stream()) {
      internal::current_stream = {
          true, device->stream()->platform_specific_handle().stream};
    }
  }
  KernelScope(const KernelScope&) = delete;
  ~KernelScope() { internal::current_stream = outer_; }

 private:
  internal::CurrentStream outer_;
};

}  // namespace tfop

#endif  // GPU_STREAM_KERNEL_SCOPE_H_
