// First, because Bazel then uses its precompiled form.
#include "tensorflow/core/framework/op_kernel.h"

#include <algorithm>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/register_types.h"
#include "tensorflow/core/util/work_sharder.h"

namespace {

namespace tf = ::tensorflow;

template <typename T>
class ZeroOutOp : public tf::OpKernel {
 public:
  explicit ZeroOutOp(tf::OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context,
                   context->GetAttr("preserve_index", &preserve_index_));
  }

  // TensorFlow calls this from several threads at once, so it changes no
  // member.
  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor& input = context->input(0);
    const int64_t size = input.NumElements();
    OP_REQUIRES(
        context, size == 0 || (0 <= preserve_index_ && preserve_index_ < size),
        absl::InvalidArgumentError(absl::StrCat(
            "preserve_index must be in [0, ", size, ") for an input of shape ",
            input.shape().DebugString(), ", but it is ", preserve_index_)));

    // This reuses the input's buffer if nothing else holds it.
    tf::Tensor* output = nullptr;
    OP_REQUIRES_OK(context, context->forward_input_or_allocate_output(
                                {0}, 0, input.shape(), &output));
    if (size == 0) return;

    // Read before any write, since the two buffers may be one.
    const T preserved = static_cast<const T*>(input.data())[preserve_index_];
    T* out = static_cast<T*>(output->data());

    // Shard judges from the cost of an element, roughly in cycles, how many of
    // TensorFlow's threads are worth waking.
    const auto* pool = context->device()->tensorflow_cpu_worker_threads();
    tf::Shard(pool->num_threads, pool->workers, size, /*cost_per_unit=*/1,
              [out](int64_t begin, int64_t end) {
                std::fill(out + begin, out + end, T(0));
              });
    out[preserve_index_] = preserved;
  }

 private:
  int64_t preserve_index_;
};

#define REGISTER_CPU(T)                                              \
  REGISTER_KERNEL_BUILDER(                                           \
      Name("ZeroOut").Device(tf::DEVICE_CPU).TypeConstraint<T>("T"), \
      ZeroOutOp<T>);

TF_CALL_half(REGISTER_CPU);
TF_CALL_bfloat16(REGISTER_CPU);
TF_CALL_float(REGISTER_CPU);
TF_CALL_double(REGISTER_CPU);
TF_CALL_int32(REGISTER_CPU);
TF_CALL_int64(REGISTER_CPU);

}  // namespace
