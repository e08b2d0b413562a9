#ifndef BENCHMARKS_PORTABLE_TIME_TWO_CC_PORTABLE_TIME_TWO_H_
#define BENCHMARKS_PORTABLE_TIME_TWO_CC_PORTABLE_TIME_TWO_H_

#include "portable/op.h"

namespace op = portable;

struct TimeTwo {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  PORTABLE_HOST_DEVICE T operator()(T value) const {
    return value + value;
  }

  template <typename T>
  static void compute(op::Context& context, op::Input<T> x, op::Output<T> y) {
    context.transform(y, TimeTwo(), x);
  }

  template <typename T>
  static void compute_gpu(op::GpuContext& gpu, op::Input<T> x,
                          op::Output<T> y) {
    gpu.transform(y, TimeTwo(), x);
  }
};

inline constexpr auto kTimeTwo = op::Op<TimeTwo>("PortableTimeTwo")
                                     .types<op::Floats, int32_t, int64_t>()
                                     .inputs("x")
                                     .outputs("y")
                                     .reuse("x", "y");

#endif  // BENCHMARKS_PORTABLE_TIME_TWO_CC_PORTABLE_TIME_TWO_H_
