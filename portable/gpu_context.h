// What `compute_gpu` gets from the framework. It needs no CUDA header, so an
// op's struct can name it. portable/gpu.h defines what does need one.

#ifndef PORTABLE_GPU_CONTEXT_H_
#define PORTABLE_GPU_CONTEXT_H_

#include <cstdint>

#include "portable/context.h"
#include "portable/private/cuda.h"
#include "portable/tensor.h"

namespace portable {

// An Extent is like CUDA's dim3, but wide enough to notice too large a size.
struct Extent {
  constexpr Extent(int64_t x = 1, int64_t y = 1, int64_t z = 1)
      : x(x), y(y), z(z) {}
  template <typename Dim3, typename = decltype(Dim3::z)>
  constexpr Extent(const Dim3& size) : Extent(size.x, size.y, size.z) {}

  int64_t x, y, z;
};

struct Grid {
  // `Bytes` may be any integer type, as a product with sizeof is unsigned.
  template <typename Bytes = int64_t>
  constexpr Grid(Extent blocks, Extent threads, Bytes shared_bytes = 0)
      : blocks(blocks), threads(threads), shared_bytes(shared_bytes) {}

  Extent blocks, threads;
  int64_t shared_bytes;
};

// Returns the grid for a kernel that loops over grid_range(count).
constexpr Grid grid_for(int64_t count) {
  constexpr int64_t kThreads = 256, kMostBlocks = 1 << 20;
  const int64_t blocks = count / kThreads + (count % kThreads > 0);
  return {blocks < kMostBlocks ? blocks : kMostBlocks, kThreads};
}

struct GpuDevice {
  int architecture;  // It is 80 for the compute capability 8.0.
  int multiprocessors, threads_per_multiprocessor;
  // A block may have this much static and dynamic shared memory together.
  int shared_bytes_per_block, shared_bytes_per_multiprocessor;
  int l2_cache_bytes;
};

class GpuFailure;

// All work goes to the framework's stream, and runs in the order of the calls.
class GpuContext {
 public:
  GpuContext(internal::Executor& executor, bool is_capturable)
      : executor_(executor),
        stream_(executor.gpu_stream()),
        is_capturable_(is_capturable) {}
  GpuContext(const GpuContext&) = delete;
  ~GpuContext();

  // Describes the GPU that runs the op.
  const GpuDevice& device() const;

  // Returns the cudaStream_t, for a library such as CUB.
  CUstream_st* stream() const { return stream_; }

  // Throws if CUDA refuses the launch, and does nothing if there is no block.
  template <typename... Parameters, typename... Arguments>
  void launch(void (*kernel)(Parameters...), const Grid& grid,
              const Arguments&... arguments) const;

  // Works as Context::transform does. The function must be
  // PORTABLE_HOST_DEVICE, and is copied.
  template <typename Out, typename Function, typename... In>
  void transform(Output<Out> out, const Function& function,
                 View<In>... in) const;

  // Allocates in the GPU's memory, which queued work may use after the scope
  // ends.
  template <typename T>
  Scratch<T> scratch(int64_t size) const {
    refuse_if_capturable("scratch memory or a list");
    return Scratch<T>(executor_, size);
  }

  template <typename T>
  void set_to_zero(T* on_device, int64_t count) const {
    internal::cuda::set_to_zero(on_device, count * sizeof(T), stream_);
  }

  // Both copies wait for the stream, so the CPU's memory is then free to use.
  template <typename T>
  void copy_to_device(T* to, const T* from, int64_t count) const {
    refuse_if_capturable("copy_to_device");
    internal::cuda::copy_to_device(to, from, count * sizeof(T), stream_);
    internal::cuda::wait_for(stream_);
  }
  template <typename T>
  void copy_to_host(T* to, const T* from, int64_t count) const {
    refuse_if_capturable("copy_to_host");
    internal::cuda::copy_to_host(to, from, count * sizeof(T), stream_);
    internal::cuda::wait_for(stream_);
    throw_if_a_kernel_failed();
  }

  // Returns the argument with which a kernel can fail the op. The op then waits
  // for its kernels as it ends.
  GpuFailure failure();

  // PORTABLE_GPU_KERNEL calls compute_gpu through this.
  template <typename Compute>
  void run(const Compute& compute);

 private:
  void refuse_if_capturable(const char* what) const;
  internal::cuda::Report* report();
  void throw_if_a_kernel_failed() const;

  internal::Executor& executor_;
  CUstream_st* const stream_;
  const bool is_capturable_;
  internal::Block report_ = {};
};

}  // namespace portable

#endif  // PORTABLE_GPU_CONTEXT_H_
