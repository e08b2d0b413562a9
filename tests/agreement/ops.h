// The ops of the agreement test that have a GPU kernel too. calls.py says what
// each must give.

#ifndef TESTS_AGREEMENT_OPS_H_
#define TESTS_AGREEMENT_OPS_H_

#include <complex>
#include <string>
#include <type_traits>
#include <vector>

#include "portable/op.h"

namespace agreement {

namespace op = portable;
using op::Input, op::Inputs, op::Output, op::Outputs, op::Shape;

template <typename T>
PORTABLE_HOST_DEVICE double widened(T value) {
  return std::conditional_t<std::is_same_v<T, double>, double, float>(value);
}

template <typename T>
PORTABLE_HOST_DEVICE T narrowed(double value) {
  return T(std::conditional_t<std::is_same_v<T, double>, double, float>(value));
}

struct Reverse {
  static Shape shape(const Shape& x) { return x; }

  template <typename T>
  static void compute(Input<T> x, Output<T> y) {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = x[x.size() - 1 - i];
  }
  template <typename T>
  void compute_gpu(op::GpuContext& gpu, Input<T> x, Output<T> y) const;
};
inline constexpr auto kReverse =
    op::Op<Reverse>("Agreed>Reverse")
        .types<op::Floats, op::Integers, bool, std::string, std::complex<float>,
               std::complex<double>>()
        .inputs("x")
        .outputs("y");

// Its rule trusts `weight`, so that only transform can refuse a wrong shape.
struct Scale {
  double factor = 0.1;

  template <typename T>
  struct Product {
    PORTABLE_HOST_DEVICE T operator()(T x, T weight) const {
      return narrowed<T>(widened(x) * widened(weight) * factor);
    }
    double factor;
  };

  static Shape shape(const Shape& x, const Shape&) { return x; }

  template <typename T>
  void compute(op::Context& context, Input<T> x, Input<T> weight,
               Output<T> y) const {
    context.transform(y, Product<T>{factor}, x, weight);
  }
  template <typename T>
  void compute_gpu(op::GpuContext& gpu, Input<T> x, Input<T> weight,
                   Output<T> y) const;
};
inline constexpr auto kScale = op::Op<Scale>("Agreed>Scale")
                                   .types<op::Floats>()
                                   .inputs("x", "weight")
                                   .outputs("y")
                                   .attr("factor", &Scale::factor)
                                   .capturable();

struct Rotate {
  int by = 1;

  int source(int item, int count) const {
    return ((item + by) % count + count) % count;
  }

  std::vector<Shape> shape(const op::ShapeList& xs) const {
    std::vector<Shape> shapes;
    for (int i = 0; i < xs.size(); ++i)
      shapes.push_back(xs[source(i, xs.size())]);
    return shapes;
  }

  template <typename T>
  void compute(Inputs<T> xs, Outputs<T> ys) const {
    for (int i = 0; i < xs.size(); ++i) {
      const Input<T> x = xs[source(i, xs.size())];
      for (int64_t at = 0; at < x.size(); ++at) ys[i][at] = x[at];
    }
  }
  template <typename T>
  void compute_gpu(op::GpuContext& gpu, Inputs<T> xs, Outputs<T> ys) const;
};
inline constexpr auto kRotate =
    op::Op<Rotate>("Agreed>Rotate")
        .types<float, op::Half, int32_t, bool, std::string>()
        .inputs("xs")
        .outputs("ys")
        .attr("by", &Rotate::by);

}  // namespace agreement

#endif  // TESTS_AGREEMENT_OPS_H_
