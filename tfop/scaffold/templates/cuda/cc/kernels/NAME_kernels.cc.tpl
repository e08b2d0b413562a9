#if GOOGLE_CUDA
#define EIGEN_USE_GPU  // Defines Eigen::GpuDevice, which holds the stream.
#endif

// This comes first, because Bazel then uses its precompiled form.
#include "tensorflow/core/framework/op_kernel.h"

#include <cstdint>

#include "tensorflow/core/util/work_sharder.h"

#include "${name}.h"

namespace ${scope} {
namespace {

namespace tf = ::tensorflow;

constexpr char kOp[] = "${op}";
constexpr int64_t kCyclesPerElement = 1;

struct Cpu {
  template <typename T>
  static void Run(tf::OpKernelContext* context, const T* x, T* y,
                  int64_t size) {
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    tf::Shard(pool->num_threads, pool->workers, size, kCyclesPerElement,
              [=](int64_t begin, int64_t end) {
#pragma omp simd
                for (int64_t i = begin; i < end; ++i) y[i] = Square(x[i]);
              });
  }
};

#if GOOGLE_CUDA
struct Gpu {
  template <typename T>
  static void Run(tf::OpKernelContext* context, const T* x, T* y,
                  int64_t size) {
    // TensorFlow's stream does not wait for the default one, so a kernel there
    // would race with the ops around it.
    const cudaStream_t stream = context->eigen_gpu_device().stream();
    const cudaError_t error = Launch(x, y, size, stream);
    OP_REQUIRES(context, error == cudaSuccess,
                absl::InternalError(cudaGetErrorString(error)));
  }
};
#endif

template <typename Device, typename T>
class Kernel : public tf::OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor& input = context->input(0);
    // This reuses the input's buffer if nothing else holds it.
    tf::Tensor* output = nullptr;
    OP_REQUIRES_OK(context, context->forward_input_or_allocate_output(
                                {0}, 0, input.shape(), &output));
    Device::Run(context, static_cast<const T*>(input.data()),
                static_cast<T*>(output->data()), input.NumElements());
  }
};

#define REGISTER(device, Runner, T)                                        \
  REGISTER_KERNEL_BUILDER(Name(kOp).Device(device).TypeConstraint<T>("T"), \
                          Kernel<Runner, T>)

#define REGISTER_ALL(device, Runner) \
  REGISTER(device, Runner, float);   \
  REGISTER(device, Runner, double);  \
  REGISTER(device, Runner, int32_t); \
  REGISTER(device, Runner, int64_t)

REGISTER_ALL("CPU", Cpu);
#if GOOGLE_CUDA
REGISTER_ALL("GPU", Gpu);
#endif

}  // namespace
}  // namespace ${scope}
