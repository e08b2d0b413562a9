#include "portable/op.h"

namespace op = portable;

struct Add {
  static op::Shape shape(const op::Shape& a, const op::Shape& b) {
    return op::broadcast(a, b);
  }

  static void compute(op::Context& context, op::Input<float> a,
                      op::Input<float> b, op::Output<float> sum) {
    context.transform(sum, [](float x, float y) { return x + y; }, a, b);
  }
};

PORTABLE_OP(op::Op<Add>("PortableAdd")
                .inputs("a", "b")
                .outputs("sum")
                .elementwise()
                .reuse("a", "sum"));
