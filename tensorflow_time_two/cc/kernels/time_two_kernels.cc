#if GOOGLE_CUDA
#define EIGEN_USE_GPU  // Defines Eigen::GpuDevice, which holds the stream.
#endif

// This comes first, because Bazel then uses its precompiled form.
#include "tensorflow/core/framework/op_kernel.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/platform/refcount.h"
#include "tensorflow/core/util/work_sharder.h"
#include "time_two.h"
#include "time_two_cpu.h"

namespace time_two {
namespace {

namespace tf = ::tensorflow;

// Handing out less than this costs more than another thread saves.
constexpr int64_t kMinBytesPerThread = 1 << 19;
constexpr int64_t kBytesPerChunk = 1 << 18;
// Prefetching speeds up reads from memory, but slows those from a core's cache.
constexpr int64_t kMaxCachedBytes = 1 << 21;

// A shared_ptr would tie the wheel to a recent glibc.
struct Progress : tf::core::RefCounted {
  std::atomic<int64_t> claimed = 0;
  std::atomic<int64_t> done = 0;
};

struct Cpu {
  template <typename T>
  static absl::Status Run(tf::OpKernelContext* context, const T* in, T* out,
                          int64_t size) {
    constexpr int64_t kChunk = kBytesPerChunk / sizeof(T);
    const int64_t bytes = size * sizeof(T);
    const bool prefetch = bytes > kMaxCachedBytes;
    // tf::Shard suits most ops. This one is so quick that waiting for a thread
    // to wake would show. So threads claim chunks, and one that comes after the
    // op has ended finds none, and touches only `progress`.
    const tf::core::RefCountPtr<Progress> progress(new Progress);
    const auto work = [=, progress = progress.get()] {
      for (int64_t at; (at = progress->claimed.fetch_add(kChunk)) < size;) {
        const int64_t count = std::min(kChunk, size - at);
        RunOnCpu(in + at, out + at, count, prefetch);
        progress->done += count;
      }
    };
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    const int64_t threads = std::min<int64_t>(
        {bytes / kMinBytesPerThread, pool->num_threads,
         tf::GetPerThreadMaxParallelism()});  // tf.data lowers this.
    for (int64_t i = 1; i < threads; ++i) {
      progress->Ref();
      pool->workers->Schedule([work, progress = progress.get()] {
        work();
        progress->Unref();
      });
    }
    work();
    // Other threads may be in their last chunk.
    while (progress->done < size) std::this_thread::yield();
    return absl::OkStatus();
  }
};

#if GOOGLE_CUDA
struct Gpu {
  template <typename T>
  static absl::Status Run(tf::OpKernelContext* context, const T* in, T* out,
                          int64_t size) {
    // TensorFlow's stream does not wait for the default one, so a kernel there
    // would race with the ops around it.
    const cudaStream_t stream = context->eigen_gpu_device().stream();
    const cudaError_t error = Launch(in, out, size, stream);
    if (error == cudaSuccess) return absl::OkStatus();
    return absl::InternalError(absl::StrCat(
        "TimeTwo could not launch its CUDA kernel: ", cudaGetErrorString(error),
        error == cudaErrorNoKernelImageForDevice
            ? ". Add this GPU to TF_CUDA_COMPUTE_CAPABILITIES and rebuild."
            : ""));
  }
};
#endif

template <typename Device, typename T>
class TimeTwoOp : public tf::OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor& input = context->input(0);
    // This reuses the input's buffer if nothing else holds it.
    tf::Tensor* output = nullptr;
    OP_REQUIRES_OK(context, context->forward_input_or_allocate_output(
                                {0}, 0, input.shape(), &output));
    OP_REQUIRES_OK(
        context,
        Device::Run(context, static_cast<const T*>(input.data()),
                    static_cast<T*>(output->data()), input.NumElements()));
  }
};

#define REGISTER_KERNEL(device_name, Runner, dtype, T)                \
  REGISTER_KERNEL_BUILDER(                                            \
      Name("TimeTwo").Device(device_name).TypeConstraint("T", dtype), \
      TimeTwoOp<Runner, T>)

#define REGISTER_KERNELS(device_name, Runner)                      \
  REGISTER_KERNEL(device_name, Runner, tf::DT_HALF, Half);         \
  REGISTER_KERNEL(device_name, Runner, tf::DT_BFLOAT16, BFloat16); \
  REGISTER_KERNEL(device_name, Runner, tf::DT_FLOAT, float);       \
  REGISTER_KERNEL(device_name, Runner, tf::DT_DOUBLE, double);     \
  REGISTER_KERNEL(device_name, Runner, tf::DT_INT32, int32_t);     \
  REGISTER_KERNEL(device_name, Runner, tf::DT_INT64, int64_t)

REGISTER_KERNELS(tf::DEVICE_CPU, Cpu);
#if GOOGLE_CUDA
REGISTER_KERNELS(tf::DEVICE_GPU, Gpu);
#endif

}  // namespace
}  // namespace time_two
