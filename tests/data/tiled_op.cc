// Only Python can know the rank of this op's output, as its rule is not static.

#include "portable/op.h"

namespace op = portable;

struct Tiled {
  int64_t times = 2;
  op::Shape shape(const op::Shape& x) const {
    return x.with_rank(4).with_dim(0, x[0] * times);
  }
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = x[i % x.size()];
  }
};

PORTABLE_OP(op::Op<Tiled>("Tiled").inputs("x").outputs("y").attr(
    "times", &Tiled::times));
