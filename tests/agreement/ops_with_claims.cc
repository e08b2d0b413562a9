// Ops whose declarations say what their gradients and their batches are. Other
// tests build this file alone, as the package `declared`.

#include <complex>

#include "portable/op.h"

namespace {

namespace op = portable;
using op::Input, op::OptionalInput, op::OptionalShape, op::Output, op::Shape;
using Reals = op::TypeList<float, double, op::BFloat16>;

// Computes x * weight + bias along the last axis. A vector is one row.
struct Affine {
  static Shape shape(const Shape& x, const Shape& weight,
                     const OptionalShape& bias) {
    op::check(x[-1] == weight.with_rank(1)[0], "x and weight differ in width.");
    if (bias) op::same(weight, *bias);
    return x;
  }

  template <typename T>
  static void compute(Input<T> x, Input<T> weight, OptionalInput<T> bias,
                      Output<T> y) {
    for (int64_t i = 0; i < x.size(); ++i) {
      const int64_t column = i % weight.size();
      y[i] = x[i] * weight[column];
      if (bias) y[i] += (*bias)[column];
    }
  }
};

struct AffineGrad {
  static op::Shapes<3> shape(const Shape& d_y, const Shape& x,
                             const Shape& weight) {
    op::check(x[-1] == weight.with_rank(1)[0], "x and weight differ in width.");
    return {op::same(d_y, x), weight, weight};
  }

  template <typename T>
  static void compute(Input<T> d_y, Input<T> x, Input<T> weight, Output<T> d_x,
                      Output<T> d_weight, Output<T> d_bias) {
    for (int64_t column = 0; column < weight.size(); ++column) {
      d_weight[column] = d_bias[column] = 0;
      for (int64_t i = column; i < x.size(); i += weight.size()) {
        d_x[i] = d_y[i] * weight[column];
        d_weight[column] += d_y[i] * x[i];
        d_bias[column] += d_y[i];
      }
    }
  }
};

constexpr auto kAffineGrad = op::Op<AffineGrad>("Agreed>AffineGrad")
                                 .types<Reals>()
                                 .inputs("d_y", "x", "weight")
                                 .outputs("d_x", "d_weight", "d_bias")
                                 .batched("d_y", "x", "d_x")
                                 .summed("d_weight", "d_bias");
PORTABLE_OP(kAffineGrad);
PORTABLE_OP(op::Op<Affine>("Agreed>Affine")
                .doc(R"(Scales each row, and adds a bias.

                        Quotes """ and a backslash \n stay as they are: ▁\)")
                .types<Reals>()
                .inputs("x", "weight", "bias")
                .outputs("y")
                .batched("x", "y")
                .gradient(kAffineGrad));

template <typename T>
T conjugate(T value) {
  if constexpr (std::is_class_v<T>) value = std::conj(value);
  return value;
}

// Computes factor * a * b.
struct Product {
  double factor = 1;

  static Shape shape(const Shape& a, const Shape& b) {
    return op::broadcast(a, b);
  }

  template <typename T>
  void compute(op::Context& context, Input<T> a, Input<T> b,
               Output<T> y) const {
    context.transform(y, [&](T p, T q) { return T(factor) * p * q; }, a, b);
  }
};

// Its outputs have the shape of d_y, however a and b were broadcast.
struct ProductGrad {
  double factor = 1;

  static Shape shape(const Shape& d_y, const Shape& a, const Shape& b) {
    return op::broadcast(d_y, a, b);
  }

  template <typename T>
  void compute(op::Context& context, Input<T> d_y, Input<T> a, Input<T> b,
               Output<T> d_a, Output<T> d_b) const {
    const auto times = [&](T d, T other) {
      return T(factor) * d * conjugate(other);
    };
    context.transform(d_a, times, d_y, b);
    context.transform(d_b, times, d_y, a);
  }
};

using Numbers = op::TypeList<float, std::complex<float>>;
constexpr auto kProductGrad = op::Op<ProductGrad>("Agreed>ProductGrad")
                                  .types<Numbers>()
                                  .inputs("d_y", "a", "b")
                                  .outputs("d_a", "d_b")
                                  .attr("factor", &ProductGrad::factor)
                                  .elementwise();
PORTABLE_OP(kProductGrad);
PORTABLE_OP(op::Op<Product>("Agreed>Product")
                .types<Numbers>()
                .inputs("a", "b")
                .outputs("y")
                .attr("factor", &Product::factor)
                .elementwise()
                .gradient(kProductGrad));

// Sums along the last axis, from either end. No shape tells whether a vector is
// a row or a batch, so merging vectors would give a wrong result.
struct RunningSum {
  bool backwards = false;

  static Shape shape(const Shape& x) { return x.with_dim(-1, x[-1]); }

  void compute(Input<float> x, Output<float> y) const {
    const int64_t width = x.dim(-1), step = backwards ? -1 : 1;
    for (int64_t i = 0; i < x.size(); ++i) {
      const int64_t at = backwards ? x.size() - 1 - i : i;
      y[at] = x[at] + (i % width ? y[at - step] : 0);
    }
  }
};

PORTABLE_OP(op::Op<RunningSum>("Agreed>RunningSum")
                .inputs("x")
                .outputs("y")
                .attr("backwards", &RunningSum::backwards)
                .batched("x", "y"));

// Gives x in another shape, and says whether that has the dtype `like`.
struct Arrange {
  Shape sizes = {op::unknown};
  op::DType like = op::dtype_of<float>();

  op::Shapes<2> shape(const Shape& x) const {
    Shape result = sizes;
    for (int axis = 0; axis < sizes.rank(); ++axis) {
      if (sizes[axis].known()) continue;
      result = sizes.with_dim(axis, x.size() / sizes.with_dim(axis, 1).size());
    }
    op::check(result.size() == x.size(), "x cannot have the shape ", sizes,
              ".");
    return {result, Shape()};
  }

  template <typename T>
  void compute(Input<T> x, Output<T> y, Output<bool> is_alike) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = x[i];
    is_alike.scalar() = like == op::dtype_of<T>();
  }
};

PORTABLE_OP(op::Op<Arrange>("Agreed>Arrange")
                .types<float, int32_t>()
                .inputs("x")
                .outputs("y", "is_alike")
                .attr("shape", &Arrange::sizes)
                .attr("like", &Arrange::like));

}  // namespace
