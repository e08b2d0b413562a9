// Multiplies by FACTOR, which a test defines by a flag or by lines before this.

#include "portable/op.h"

struct Kernel {
  static portable::Shape shape(const portable::Shape& x) { return x; }
  void compute(portable::Input<float> x, portable::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = FACTOR * x[i];
  }
};

PORTABLE_OP(portable::Op<Kernel>("Scaling").inputs("x").outputs("y"));
