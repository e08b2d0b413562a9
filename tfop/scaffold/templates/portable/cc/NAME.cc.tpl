// docs/reference/portable.md has attributes, other shapes and more.

#include <cstdint>
#include <type_traits>

#include "portable/op.h"

namespace op = portable;

namespace {

template <typename T>
T Square(T x) {
  if constexpr (std::is_integral_v<T>) {
    // Signed overflow is undefined, and unsigned arithmetic wraps.
    const auto bits = static_cast<std::make_unsigned_t<T>>(x);
    return static_cast<T>(bits * bits);
  } else {
    return x * x;
  }
}

struct Kernel {
  static op::Shape shape(const op::Shape& x) { return x; }

  template <typename T>
  void compute(op::Context& context, op::Input<T> x, op::Output<T> y) const {
    // Threaded and vectorised.
    context.transform(y, [](T value) { return Square(value); }, x);
  }
};

}  // namespace

PORTABLE_OP(op::Op<Kernel>("${op}")
                .types<float, double, int32_t, int64_t>()
                .inputs("x")
                .outputs("y"));
