#if GOOGLE_CUDA
#define EIGEN_USE_GPU  // Defines Eigen::GpuDevice, which holds the stream.
#endif

// This comes first, because Bazel then uses its precompiled form.
#include "tensorflow/core/framework/op_kernel.h"

#include <algorithm>
#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/util/work_sharder.h"

#if GOOGLE_CUDA
#include "launch.h"
#endif

namespace triton_add {
namespace {

namespace tf = ::tensorflow;

struct Cpu {
  template <typename T>
  static void Run(tf::OpKernelContext* context, const T* x, const T* y, T* z,
                  int64_t size) {
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    tf::Shard(pool->num_threads, pool->workers, size, /*cost_per_unit=*/1,
              [=](int64_t begin, int64_t end) {
                std::transform(x + begin, x + end, y + begin, z + begin,
                               std::plus<T>());
              });
  }
};

#if GOOGLE_CUDA
struct Gpu {
  template <typename T>
  static void Run(tf::OpKernelContext* context, const T* x, const T* y, T* z,
                  int64_t size) {
    // TensorFlow's stream does not wait for the default one.
    const auto status =
        Launch(context->eigen_gpu_device().stream(), x, y, z, size);
    OP_REQUIRES(context, status.ok(), absl::InternalError(status.message()));
  }
};
#endif

template <typename Device, typename T>
class AddCustomOp : public tf::OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor &x = context->input(0), &y = context->input(1);
    OP_REQUIRES(context, x.shape() == y.shape(),
                absl::InvalidArgumentError(absl::StrCat(
                    "AddCustom needs equal shapes, but x is ",
                    x.shape().DebugString(), " and y is ",
                    y.shape().DebugString(), ". Use tf.broadcast_to first.")));
    tf::Tensor* z = nullptr;
    OP_REQUIRES_OK(context, context->forward_input_or_allocate_output(
                                {0, 1}, 0, x.shape(), &z));
    Device::Run(context, static_cast<const T*>(x.data()),
                static_cast<const T*>(y.data()), static_cast<T*>(z->data()),
                x.NumElements());
  }
};

#define REGISTER_KERNEL(device_name, Runner, T, Element)            \
  REGISTER_KERNEL_BUILDER(                                          \
      Name("AddCustom").Device(device_name).TypeConstraint<T>("T"), \
      AddCustomOp<Runner, Element>)

REGISTER_KERNEL(tf::DEVICE_CPU, Cpu, Eigen::half, Eigen::half);
REGISTER_KERNEL(tf::DEVICE_CPU, Cpu, float, float);
REGISTER_KERNEL(tf::DEVICE_CPU, Cpu, double, double);
#if GOOGLE_CUDA
REGISTER_KERNEL(tf::DEVICE_GPU, Gpu, Eigen::half, Float16);
REGISTER_KERNEL(tf::DEVICE_GPU, Gpu, float, float);
REGISTER_KERNEL(tf::DEVICE_GPU, Gpu, double, double);
#endif

}  // namespace
}  // namespace triton_add
