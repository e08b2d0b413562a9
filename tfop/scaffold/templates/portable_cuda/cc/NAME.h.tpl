// What both devices share. docs/reference/portable.md has attributes, other
// shapes and more.

#ifndef ${guard}
#define ${guard}

#include <cstdint>
#include <type_traits>

#include "portable/op.h"

namespace ${scope} {

namespace op = portable;

struct Square {
  template <typename T>
  PORTABLE_HOST_DEVICE T operator()(T x) const {
    if constexpr (std::is_integral_v<T>) {
      // Signed overflow is undefined, and unsigned arithmetic wraps.
      const auto bits = static_cast<std::make_unsigned_t<T>>(x);
      return static_cast<T>(bits * bits);
    } else {
      return x * x;
    }
  }
};

struct Kernel {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  void compute(op::Context& context, op::Input<T> x, op::Output<T> y) const;

  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Input<T> x, op::Output<T> y) const;
};

inline constexpr auto kOp = op::Op<Kernel>("${op}")
                                .types<float, double, int32_t, int64_t>()
                                .inputs("x")
                                .outputs("y");

}  // namespace ${scope}

#endif  // ${guard}
