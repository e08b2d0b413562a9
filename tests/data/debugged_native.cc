// Doubles its input on threads in three ways, with the fault that its attribute
// names.
#define EIGEN_USE_THREADS

#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tf = tensorflow;

REGISTER_OP("Debugged")
    .Input("x: float")
    .Output("y: float")
    .Attr("fault: string = ''");

class Debugged : public tf::OpKernel {
 public:
  explicit Debugged(tf::OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("fault", &fault_));
  }

  void Compute(tf::OpKernelContext* context) override {
    const auto x = context->input(0).flat<float>();
    const int64_t size = x.size();
    tf::Tensor* output;
    OP_REQUIRES_OK(context, context->allocate_output(0, {size}, &output));
    auto y = output->flat<float>();
    y.device(context->eigen_cpu_device()) = x.sqrt().exp();

    float shared[64] = {};
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    tf::Shard(pool->num_threads, pool->workers, size, 100,
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) {
                  y(i) = x(i);
                  if (fault_ == "race") shared[0] += x(i);  // race
                  if (fault_ == "copy")
                    std::memcpy(shared, &x(i), 1 + i % 4);  // copy
                }
                const tf::mutex_lock lock(mutex_);
                ++shards_;
              });
    pool->workers->ParallelFor(size, 100, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) y(i) *= 2;
    });
    if (fault_ == "overrun") y.data()[size] = 0;  // overrun
    y(0) = y(size - 1) * x(0) / x(size - 1);
  }

 private:
  std::string fault_;
  tf::mutex mutex_;
  int64_t shards_ = 0;
};

REGISTER_KERNEL_BUILDER(Name("Debugged").Device(tf::DEVICE_CPU), Debugged);
