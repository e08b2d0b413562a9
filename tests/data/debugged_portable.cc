// Doubles its input, with the fault that its attribute names.
#include "portable/op.h"

#include <cstring>

struct Debugged {
  std::string fault;

  static portable::Shape shape(const portable::Shape& x) { return x; }

  void compute(portable::Context& context, portable::Input<float> x,
               portable::Output<float> y) const {
    const int64_t size = x.size();
    float shared[64] = {};
    context.parallel_for(size, 100, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        y[i] = 2 * x[i];
        if (fault == "race") shared[0] += x[i];                      // race
        if (fault == "copy") std::memcpy(shared, &x[i], 1 + i % 4);  // copy
      }
    });
    if (fault == "overrun") y[size] = 0;  // overrun
    y[0] = y[size - 1] * x[0] / x[size - 1];
  }
};

PORTABLE_OP(portable::Op<Debugged>("Debugged")
                .inputs("x")
                .outputs("y")
                .attr("fault", &Debugged::fault));
