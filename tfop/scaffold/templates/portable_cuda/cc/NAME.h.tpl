// What both devices share. docs/reference/portable.md has attributes, other
// shapes and more.

#ifndef ${guard}
#define ${guard}

#include "portable/op.h"

namespace ${scope} {

namespace op = portable;

struct Square {
  template <typename T>
  PORTABLE_HOST_DEVICE auto operator()(T x) const {
    return x * x;
  }
};

// d_y is the gradient with respect to y, and d_x that with respect to x.
struct SquareGrad {
  template <typename T>
  PORTABLE_HOST_DEVICE auto operator()(T d_y, T x) const {
    return 2 * x * d_y;
  }
};

// transform threads and vectorises the loop on a CPU. On a GPU, it launches a
// kernel on the framework's stream.
struct Forward {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  void compute(op::Context& context, op::Input<T> x, op::Output<T> y) const {
    context.transform(y, Square(), x);
  }

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> x, op::Output<T> y) const {
    gpu.transform(y, Square(), x);
  }
};

struct Backward {
  static op::Shape shape(const op::Shape& d_y, const op::Shape& x) {
    return op::same(d_y, x);
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> d_y, op::Input<T> x,
               op::Output<T> d_x) const {
    context.transform(d_x, SquareGrad(), d_y, x);
  }

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> d_y, op::Input<T> x,
                   op::Output<T> d_x) const {
    gpu.transform(d_x, SquareGrad(), d_y, x);
  }
};

inline constexpr auto kBackward = op::Op<Backward>("${op}Grad")
                                      .types<op::Floats>()
                                      .inputs("d_y", "x")
                                      .outputs("d_x")
                                      .elementwise()
                                      .capturable();

inline constexpr auto kForward = op::Op<Forward>("${op}")
                                     .doc("Squares each element of x.")
                                     .types<op::Floats>()
                                     .inputs("x")
                                     .outputs("y")
                                     .elementwise()
                                     .capturable()
                                     .gradient(kBackward);

}  // namespace ${scope}

#endif  // ${guard}
