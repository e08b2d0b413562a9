#pragma once

#include "portable/op.h"

namespace rms_norm {

namespace op = portable;

struct RmsNorm {
  float epsilon = 1e-6f;

  static op::Shape shape(const op::Shape& x, const op::Shape& weight) {
    op::check(x[-1] == weight.with_rank(1)[0], "weight has the shape ", weight,
              ", but must be as long as the last axis of x, ", x, ".");
    return x;
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> x, op::Input<T> weight,
               op::Output<T> y) const;

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> x, op::Input<T> weight,
                   op::Output<T> y) const;
};

// Computes both gradients while each row is in the cache.
struct RmsNormGrad {
  float epsilon = 1e-6f;

  static op::Shapes<2> shape(const op::Shape& d_y, const op::Shape& x,
                             const op::Shape& weight) {
    return {RmsNorm::shape(op::same(d_y, x), weight), weight};
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> d_y, op::Input<T> x,
               op::Input<T> weight, op::Output<T> d_x,
               op::Output<T> d_weight) const;

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> d_y, op::Input<T> x,
                   op::Input<T> weight, op::Output<T> d_x,
                   op::Output<T> d_weight) const;
};

using Types = op::TypeList<float, op::Half, op::BFloat16>;

inline constexpr auto kRmsNormGrad = op::Op<RmsNormGrad>("RmsNormGrad")
                                         .types<Types>()
                                         .inputs("d_y", "x", "weight")
                                         .outputs("d_x", "d_weight")
                                         .attr("epsilon", &RmsNormGrad::epsilon)
                                         .batched("d_y", "x", "d_x")
                                         .summed("d_weight");

inline constexpr auto kRmsNorm =
    op::Op<RmsNorm>("RmsNorm")
        .types<Types>()
        .doc("Returns x * weight / sqrt(mean(x * x, axis=-1) + epsilon).")
        .inputs("x", "weight")
        .outputs("y")
        .attr("epsilon", &RmsNorm::epsilon)
        .batched("x", "y")
        .capturable()
        .gradient(kRmsNormGrad);

}  // namespace rms_norm
