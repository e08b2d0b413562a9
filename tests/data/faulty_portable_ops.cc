// Portable ops that should square their input, each with one fault for
// check_op to find. tests/planted_faults.py has their Python side.

#include "portable/op.h"

namespace op = portable;

namespace {

struct Elementwise {
  static op::Shape shape(const op::Shape& x) { return x; }
};

// No sample can be grown for it, so only a fine split shows its fault.
struct RestartsInEachRange : Elementwise {
  void compute(op::Context& context, op::Input<float> x,
               op::Output<float> y) const {
    op::check(x.size() == 6, "It takes 6 elements.");
    context.parallel_for(x.size(), 1, [&](int64_t begin, int64_t end) {
      const float* next = x.data();
      for (int64_t i = begin; i < end; ++i, ++next) y[i] = *next * *next;
    });
  }
};

// The threads of one call share a temporary.
struct SharesTemporary : Elementwise {
  void compute(op::Context& context, op::Input<float> x,
               op::Output<float> y) const {
    volatile float shared;
    context.parallel_for(x.size(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        shared = x[i];
        y[i] = shared * shared;
      }
    });
  }
};

// Writes elements in pairs, and so one too many if their number is odd.
struct WritesPairs : Elementwise {
  void compute(op::Input<float> x, op::Output<float> copy,
               op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) copy[i] = x[i];
    for (int64_t i = 0; i < x.size(); i += 2) {
      y[i] = x[i] * x[i];
      y[i + 1] = i + 1 < x.size() ? x[i + 1] * x[i + 1] : 0;
    }
  }
};

struct OverrunsScratch : Elementwise {
  void compute(op::Context& context, op::Input<float> x,
               op::Output<float> y) const {
    const auto squares = context.scratch<float>(x.size());
    for (int64_t i = 0; i < x.size(); ++i) squares[i + 1] = x[i] * x[i];
    for (int64_t i = 0; i < x.size(); ++i) y[i] = squares[i + 1];
  }
};

}  // namespace

#define UNARY(Name) PORTABLE_OP(op::Op<Name>(#Name).inputs("x").outputs("y"))

UNARY(RestartsInEachRange);
UNARY(SharesTemporary);
UNARY(OverrunsScratch);
PORTABLE_OP(
    op::Op<WritesPairs>("WritesPairs").inputs("x").outputs("copy", "y"));
