// A whole native op in the style of TensorFlow's own, with only a GPU kernel.

#define EIGEN_USE_GPU
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/util/gpu_kernel_helper.h"

namespace tensorflow {

__global__ void AddPositions(int size, const float* x, float* y) {
  GPU_1D_KERNEL_LOOP(i, size) {
    y[i] = ldg(x + i);
    GpuAtomicAdd(y + i, i);
    // These leave the value as it is.
    const Eigen::half lane(CudaLaneId());
    CudaAtomicMax(y + i,
                  float(GpuShuffleXorSync(__activemask(), lane, 0) - lane));
    AlignedVector<float, 2> pair(tf_min(GpuLdg(y + i), 0.0f));
    CudaAtomicSub(y + i, pair[1]);
  }
}

class CountUpOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* context) override {
    const Tensor& x = context->input(0);
    Tensor* y = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, x.shape(), &y));
    const auto& device = context->eigen_gpu_device();
    const GpuLaunchConfig config = GetGpuLaunchConfig(x.NumElements(), device);
    OP_REQUIRES_OK(
        context, GpuLaunchKernel(
                     AddPositions, config.block_count, config.thread_per_block,
                     0, device.stream(), config.virtual_thread_count,
                     x.flat<float>().data(), y->flat<float>().data()));
    OP_REQUIRES(context, device.ok(), absl::InternalError("It has failed."));
  }
};

REGISTER_OP("CountUp")
    .Input("x: float")
    .Output("y: float")
    .SetShapeFn(shape_inference::UnchangedShape);
REGISTER_KERNEL_BUILDER(Name("CountUp").Device(DEVICE_GPU), CountUpOp);

}  // namespace tensorflow
