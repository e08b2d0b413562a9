#include "portable/op.h"

namespace op = portable;

struct TimeTwo {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  static void compute(op::Context& context, op::Input<T> x, op::Output<T> y) {
    context.transform(y, [](T value) { return value + value; }, x);
  }
};

PORTABLE_OP(op::Op<TimeTwo>("PortableTimeTwo")
                .types<op::Floats, int32_t, int64_t>()
                .inputs("x")
                .outputs("y")
                .reuse("x", "y"));
