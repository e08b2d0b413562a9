// docs/reference/portable.md has attributes, other shapes and more.

#include "portable/op.h"

namespace {

namespace op = portable;

struct Forward {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  void compute(op::Context& context, op::Input<T> x, op::Output<T> y) const {
    // transform threads and vectorises the loop.
    context.transform(y, [](T x) { return x * x; }, x);
  }
};

// d_y is the gradient with respect to y, and d_x that with respect to x.
struct Backward {
  static op::Shape shape(const op::Shape& d_y, const op::Shape& x) {
    return op::same(d_y, x);
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> d_y, op::Input<T> x,
               op::Output<T> d_x) const {
    context.transform(d_x, [](T d_y, T x) { return 2 * x * d_y; }, d_y, x);
  }
};

constexpr auto kBackward = op::Op<Backward>("${op}Grad")
                               .types<op::Floats>()
                               .inputs("d_y", "x")
                               .outputs("d_x")
                               .elementwise();

constexpr auto kForward = op::Op<Forward>("${op}")
                              .doc("Squares each element of x.")
                              .types<op::Floats>()
                              .inputs("x")
                              .outputs("y")
                              .elementwise()
                              .gradient(kBackward);

}  // namespace

PORTABLE_OP(kBackward);
PORTABLE_OP(kForward);
