// What cuda_fp16.h and cuda_bf16.h share.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_NARROW_FLOAT_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_NARROW_FLOAT_H_

#pragma GCC system_header

#include <math.h>

#include <type_traits>

#include "cuda_runtime.h"

namespace simulated_gpu {

// Converts a float of 16 bits. A double holds each one, and each sum and
// product of two closely enough to round it once.
template <int kFractionBits>
struct NarrowFormat {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kFractionBits;

  static double decode(unsigned short bits) {
    const int magnitude = bits & 0x7FFF;
    if (magnitude > kInfinity) return NAN;
    const int exponent = magnitude >> kFractionBits;
    const int scale = exponent ? exponent - 1 : 0;
    const double value = magnitude == kInfinity
                             ? INFINITY
                             : ldexp(magnitude - (scale << kFractionBits),
                                     scale + 1 - kBias - kFractionBits);
    return bits & 0x8000 ? -value : value;
  }

  static unsigned short encode(double value,
                               double (*round)(double) = nearbyint) {
    if (value != value) return 0x7FFF;
    const int sign = signbit(value) ? 0x8000 : 0;
    if (isinf(value)) return sign | kInfinity;
    const int exponent =
        value == 0 || ilogb(value) < 1 - kBias ? 1 - kBias : ilogb(value);
    const int magnitude = ((exponent + kBias - 1) << kFractionBits) +
                          fabs(round(ldexp(value, kFractionBits - exponent)));
    const bool overflows_to_infinity = round(copysign(0.75, value)) != 0;
    return sign | (magnitude < kInfinity   ? magnitude
                   : overflows_to_infinity ? kInfinity
                                           : kInfinity - 1);
  }
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_NARROW_FLOAT_H_
