// The element types of tensors.

#ifndef PORTABLE_DTYPES_H_
#define PORTABLE_DTYPES_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "portable/devices.h"

// cuda_fp16.h and cuda_bf16.h define these.
struct __half;
struct __nv_bfloat16;

namespace portable {
namespace internal {

template <typename To, typename From>
PORTABLE_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof(to));
  return to;
}

PORTABLE_HOST_DEVICE inline int32_t smaller(int32_t a, int32_t b) {
  return a < b ? a : b;
}
PORTABLE_HOST_DEVICE inline int32_t larger(int32_t a, int32_t b) {
  return a < b ? b : a;
}

// Both formats round to the nearest value, and ties to the even one. GCC
// vectorises no loop that holds x86's own conversions, so there they are
// arithmetic with no branch. It meets no subnormal float, as a framework's
// threads flush those to zero.
struct HalfFormat {
  using Cuda = __half;

  PORTABLE_HOST_DEVICE static float decode(uint16_t bits) {
#if defined(__CUDA_ARCH__)
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#elif defined(__aarch64__) && !defined(__CUDACC__)
    return bit_cast<__fp16>(bits);
#else
    const uint32_t wide = static_cast<uint32_t>(int16_t(bits)) << 13;
    // The largest exponent becomes a float's largest, and survives the scaling.
    const float normal =
        bit_cast<float>((wide & 0x0FFFE000) | 224u << 23) * 0x1p-112f;
    // This is right for a subnormal half, and too large for any other.
    const float tiny = normal * 2 - 0x1p-14f;
    return bit_cast<float>(
        (wide & 0x80000000) |
        smaller(bit_cast<int32_t>(normal), bit_cast<int32_t>(tiny)));
#endif
  }

  PORTABLE_HOST_DEVICE static uint16_t encode(float value) {
#if defined(__CUDA_ARCH__)
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#elif defined(__aarch64__) && !defined(__CUDACC__)
    const __fp16 narrow = value;
    uint16_t bits;
    std::memcpy(&bits, &narrow, sizeof bits);
    return bits;
#else
    const uint32_t bits = bit_cast<uint32_t>(value);
    const int32_t magnitude = bits & 0x7FFFFFFF;
    const int32_t capped = smaller(magnitude, 143 << 23);
    const int32_t exponent = larger(capped & 0x7F800000, 113 << 23);
    // The last place of `base` is worth the half's, and its low bits hold the
    // half's exponent. So the sum rounds the value, and ends in its bits.
    const int32_t base = exponent + (exponent >> 13) + (13 << 23) - (113 << 10);
    const uint32_t sum =
        bit_cast<uint32_t>(bit_cast<float>(capped) + bit_cast<float>(base));
    const uint32_t nan = static_cast<uint32_t>(0x7F800000 - magnitude) >> 22;
    return sum | (nan & 0x200) | (bits >> 16 & 0x8000);
#endif
  }
};

struct BFloat16Format {
  using Cuda = __nv_bfloat16;

  PORTABLE_HOST_DEVICE static float decode(uint16_t bits) {
    return bit_cast<float>(static_cast<uint32_t>(bits) << 16);
  }

  PORTABLE_HOST_DEVICE static uint16_t encode(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const uint32_t bits = bit_cast<uint32_t>(value);
    const uint32_t rounded = bits + 0x7FFF + (bits >> 16 & 1);
    const bool is_nan = static_cast<int32_t>(bits & 0x7FFFFFFF) > 0x7F800000;
    return (is_nan ? 0x7FC00000 : rounded) >> 16;
#endif
  }
};

// Converts to and from float, in which its arithmetic is done.
template <typename Format>
class Float16 {
  template <typename T>
  using IfCuda = std::enable_if_t<std::is_same_v<T, typename Format::Cuda>>;

 public:
  Float16() = default;
  PORTABLE_HOST_DEVICE Float16(float value) : bits_(Format::encode(value)) {}
  PORTABLE_HOST_DEVICE operator float() const { return Format::decode(bits_); }

  // Under `#pragma omp simd`, GCC cannot vectorise the copy of a whole object.
  // As templates, these leave the class trivially copyable.
  template <typename = void>
  PORTABLE_HOST_DEVICE Float16& operator=(float value) {
    return bits_ = Format::encode(value), *this;
  }
  template <typename Same,
            typename = std::enable_if_t<std::is_same_v<Same, Float16>>>
  PORTABLE_HOST_DEVICE Float16& operator=(Same&& other) {
    return bits_ = other.bits_, *this;
  }
  template <typename Cuda, typename = IfCuda<Cuda>>
  PORTABLE_HOST_DEVICE Float16(Cuda value) : bits_(bit_cast<uint16_t>(value)) {}
  template <typename Cuda, IfCuda<Cuda>* = nullptr>
  PORTABLE_HOST_DEVICE Float16& operator=(Cuda value) {
    return bits_ = bit_cast<uint16_t>(value), *this;
  }
  Float16(const Float16&) = default;
  Float16& operator=(const Float16&) = default;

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

template <typename T>
inline constexpr bool kIsFloat16 =
    std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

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

constexpr bool has_gradients(DType dtype) {
  return DType::kHalf <= dtype && dtype <= DType::kComplex128;
}

}  // namespace internal

// An attribute may hold a DType, to compare with dtype_of<T>().
using internal::DType;
using internal::dtype_of;

}  // namespace portable

#endif  // PORTABLE_DTYPES_H_
