// The two pooling ops, as their kernels for the CPU and the GPU share them.

#ifndef EXAMPLES_SEGMENTATION_OPS_CC_POOLING_H_
#define EXAMPLES_SEGMENTATION_OPS_CC_POOLING_H_

#include "examples/segmentation_ops/cc/window.h"
#include "portable/op.h"

namespace segmentation {

struct MaxPool : Pooling {
  static op::Shape partial_shape(const op::Shape& input) {
    return of_another_size(input);
  }

  op::Shape shape(const op::Shape& input) const {
    const op::Shape image = input.with_rank(4);
    return {image[0], windows_in(0, image[1], filter_size[0]),
            windows_in(1, image[2], filter_size[1]), image[3]};
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> input, op::Output<T> output,
               op::Output<float> argmax) const;

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> input,
                   op::Output<T> output, op::Output<float> argmax) const;
};

inline constexpr auto kMaxPool =
    op::Op<MaxPool>("MaxPoolingWithArgmax2D")
        .types<float, double>()
        .inputs("input")
        .outputs("output", "argmax")
        .batched("input", "output", "argmax")
        .capturable()
        .required_attr("filter_size", &MaxPool::filter_size)
        .required_attr("strides", &MaxPool::strides)
        .attr("padding", &MaxPool::padding, {"SAME", "VALID"});

struct MaxUnpool : Pooling {
  // `failure` is a GpuFailure, or a struct whose `check` throws.
  template <typename Failure>
  PORTABLE_HOST_DEVICE static bool check_range(const Failure& failure,
                                               float position, float limit) {
    return failure.check(position >= 0 && position < limit, "argmax holds ",
                         position, ", but a window's positions are 0 to ",
                         limit - 1, ".");
  }

  template <typename Failure>
  PORTABLE_HOST_DEVICE static void check_inside(const Failure& failure,
                                                bool is_inside) {
    failure.check(is_inside,
                  "argmax points into the padding. Set output_size to the size "
                  "that was pooled.");
  }

  static op::Shape partial_shape(const op::Shape& input,
                                 const op::Shape& argmax) {
    return of_another_size(op::same(input, argmax));
  }

  op::Shape shape(const op::Shape& input, const op::Shape& argmax) const {
    const op::Shape pooled = op::same(input, argmax).with_rank(4);
    return {pooled[0], image_of(0, pooled[1], filter_size[0]),
            image_of(1, pooled[2], filter_size[1]), pooled[3]};
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> input,
               op::Input<float> argmax, op::Output<T> output) const;

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> input,
                   op::Input<float> argmax, op::Output<T> output) const;
};

inline constexpr auto kMaxUnpool =
    op::Op<MaxUnpool>("MaxUnpooling2D")
        .types<float, double>()
        .inputs("input", "argmax")
        .outputs("output")
        .batched("input", "argmax", "output")
        .required_attr("filter_size", &MaxUnpool::filter_size)
        .required_attr("strides", &MaxUnpool::strides)
        .attr("padding", &MaxUnpool::padding, {"SAME", "VALID"})
        .attr("output_size", &MaxUnpool::output_size);

}  // namespace segmentation

#endif  // EXAMPLES_SEGMENTATION_OPS_CC_POOLING_H_
