// The element types of tensors.

#ifndef PORTABLE_DTYPES_H_
#define PORTABLE_DTYPES_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "portable/devices.h"

namespace portable {
namespace internal {

template <typename To, typename From>
PORTABLE_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

// This uses a mask, as a branch would keep a loop from being vectorised.
PORTABLE_HOST_DEVICE inline uint32_t select(bool condition, uint32_t yes,
                                            uint32_t no) {
  const uint32_t mask = -static_cast<uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

// Both formats round to the nearest value, and ties to the even one.
struct HalfFormat {
  PORTABLE_HOST_DEVICE static float decode(uint32_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(uint16_t(bits)));
    return value;
#else
    const uint32_t magnitude = bits & 0x7FFF;
    const uint32_t normal = (magnitude << 13) + (112u << 23);
    const uint32_t tiny =
        bit_cast<uint32_t>(static_cast<int32_t>(magnitude) * 0x1p-24f);
    const uint32_t finite = select(magnitude < 0x400, tiny, normal);
    return bit_cast<float>(
        (bits & 0x8000) << 16 |
        select(magnitude >= 0x7C00, normal | 0x7F800000, finite));
#endif
  }

  PORTABLE_HOST_DEVICE static uint32_t encode(float value) {
#ifdef __CUDA_ARCH__
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const uint32_t bits = bit_cast<uint32_t>(value);
    const uint32_t magnitude = bits & 0x7FFFFFFF;
    const uint32_t normal =
        (magnitude - (112u << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    // Beside 0.5, a float's last place is worth a subnormal half's.
    const uint32_t tiny =
        bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5f) - 0x3F000000;
    const uint32_t finite = select(magnitude < 113u << 23, tiny, normal);
    const uint32_t other = select(magnitude > 0x7F800000, 0x7E00, 0x7C00);
    return (bits >> 16 & 0x8000) |
           select(magnitude < 143u << 23, finite, other);
#endif
  }
};

struct BFloat16Format {
  PORTABLE_HOST_DEVICE static float decode(uint32_t bits) {
    return bit_cast<float>(bits << 16);
  }

  PORTABLE_HOST_DEVICE static uint32_t encode(float value) {
    const uint32_t bits = bit_cast<uint32_t>(value);
    const uint32_t rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    return select((bits & 0x7FFFFFFF) > 0x7F800000, bits >> 16 | 0x40, rounded);
  }
};

// Converts to and from float, in which its arithmetic is done.
template <typename Format>
class Float16 {
 public:
  Float16() = default;
  PORTABLE_HOST_DEVICE Float16(float value)
      : bits_(static_cast<uint16_t>(Format::encode(value))) {}
  PORTABLE_HOST_DEVICE operator float() const { return Format::decode(bits_); }

  PORTABLE_HOST_DEVICE Float16& operator+=(float other) {
    return *this = *this + other;
  }
  PORTABLE_HOST_DEVICE Float16& operator-=(float other) {
    return *this = *this - other;
  }
  PORTABLE_HOST_DEVICE Float16& operator*=(float other) {
    return *this = *this * other;
  }
  PORTABLE_HOST_DEVICE Float16& operator/=(float other) {
    return *this = *this / other;
  }

 private:
  uint16_t bits_;
};

}  // namespace internal

using Half = internal::Float16<internal::HalfFormat>;
using BFloat16 = internal::Float16<internal::BFloat16Format>;

template <typename... T>
struct TypeList {};

using Floats = TypeList<Half, BFloat16, float, double>;
using Integers = TypeList<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                          uint32_t, uint64_t>;

namespace internal {

enum class DType {
  kNone,
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kHalf,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kString,
};

// A complex type is known by its members, since including <complex> would slow
// the build of every op.
template <typename T, typename = void>
struct ComplexPart {
  using type = void;
};
template <typename T>
struct ComplexPart<T, std::void_t<decltype(std::declval<T>().imag())>> {
  using type = decltype(std::declval<T>().imag());
};

template <typename T>
constexpr DType dtype_of() {
  using Part = typename ComplexPart<T>::type;
  if constexpr (std::is_const_v<T>)
    return DType::kNone;
  else if constexpr (std::is_same_v<T, bool>)
    return DType::kBool;
  else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    const DType narrowest = std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8;
    return DType(static_cast<int>(narrowest) + __builtin_ctz(sizeof(T)));
  }
  if (std::is_same_v<T, Half>) return DType::kHalf;
  if (std::is_same_v<T, BFloat16>) return DType::kBFloat16;
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  if (std::is_same_v<Part, float>) return DType::kComplex64;
  if (std::is_same_v<Part, double>) return DType::kComplex128;
  if (std::is_same_v<T, std::string>) return DType::kString;
  return DType::kNone;
}

}  // namespace internal
}  // namespace portable

#endif  // PORTABLE_DTYPES_H_
