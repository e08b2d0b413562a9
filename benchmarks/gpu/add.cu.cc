// The op with which the command times a transform that broadcasts.

#include "portable/gpu.h"

namespace op = portable;

namespace gpu_benchmark {

struct Add {
  template <typename T>
  PORTABLE_HOST_DEVICE auto operator()(T x, T y) const {
    return x + y;
  }

  static op::Shape shape(const op::Shape& x, const op::Shape& y) {
    return op::broadcast(x, y);
  }

  template <typename T>
  static void compute(op::Context& context, op::Input<T> x, op::Input<T> y,
                      op::Output<T> z) {
    context.transform(z, Add(), x, y);
  }

  template <typename T>
  static void compute_gpu(op::GpuContext& gpu, op::Input<T> x, op::Input<T> y,
                          op::Output<T> z) {
    gpu.transform(z, Add(), x, y);
  }
};

constexpr auto kAdd = op::Op<Add>("BroadcastingAdd")
                          .types<float, op::Half>()
                          .inputs("x", "y")
                          .outputs("z")
                          .capturable();
PORTABLE_OP(kAdd);
PORTABLE_GPU_KERNEL(kAdd);

}  // namespace gpu_benchmark
