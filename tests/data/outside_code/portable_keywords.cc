// The names of these ops are keywords of Python.

#include "portable/op.h"
namespace op = portable;
struct Zeros {
  int64_t count = 1;
  op::Shape shape(const op::Shape&) const { return op::Shape{count}; }
  void compute(op::Input<float>, op::Output<float> y) const {
    for (float& each : y) each = 0;
  }
};
PORTABLE_OP(op::Op<Zeros>("Pass").inputs("x").outputs("y").attr("count",
                                                                &Zeros::count));
PORTABLE_OP(op::Op<Zeros>("Await").inputs("x").outputs("y").attr(
    "count", &Zeros::count));
