// The 16-bit floats, and the dtype of each C++ type.

#include "portable/dtypes.h"

#include "portable/tests/expect.h"

namespace portable::tests {
namespace {

using internal::bit_cast;
using internal::DType;
using internal::dtype_of;

constexpr float kInfinity = __builtin_inff();

template <typename T>
int encode(float value) {
  return bit_cast<uint16_t>(T(value));
}

template <typename T>
float decode(int bits) {
  const uint16_t narrow = bits;
  T value;
  std::memcpy(static_cast<void*>(&value), &narrow, sizeof(value));
  return value;
}

// Returns the float that is so many steps further from zero.
float stepped(float value, int steps) {
  return bit_cast<float>(bit_cast<uint32_t>(value) + steps);
}

// This follows IEEE 754's definition. Infinity reads as the next power of 2.
double defined_value(int bits, int fraction_bits, int bias) {
  const int one = 1 << fraction_bits, exponent = bits / one;
  const int significand = bits % one + (exponent ? one : 0);
  return __builtin_ldexp(significand,
                         (exponent ? exponent : 1) - bias - fraction_bits);
}

// Tries each finite value, and both sides of the tie above it.
template <typename T>
void expect_nearest_even(int fraction_bits, int bias) {
  const int infinity = (2 * bias + 1) << fraction_bits;
  for (int bits = 0; bits < infinity; ++bits) {
    const double value = defined_value(bits, fraction_bits, bias);
    const float tie =
        (value + defined_value(bits + 1, fraction_bits, bias)) / 2;
    EXPECT_EQ(decode<T>(bits), value);
    EXPECT_EQ(decode<T>(bits | 0x8000), -value);
    EXPECT_EQ(encode<T>(value), bits);
    EXPECT_EQ(encode<T>(-value), bits | 0x8000);
    EXPECT_EQ(encode<T>(stepped(tie, -1)), bits);
    EXPECT_EQ(encode<T>(tie), bits + bits % 2);
    EXPECT_EQ(encode<T>(stepped(tie, 1)), bits + 1);
  }
  EXPECT_EQ(decode<T>(infinity), kInfinity);
  EXPECT_EQ(encode<T>(-kInfinity), infinity | 0x8000);
  EXPECT_EQ(encode<T>(stepped(kInfinity, -1)), infinity);
  EXPECT(__builtin_isnan(decode<T>(infinity + 1)));
  // Rounding would turn these NaNs into infinity and into zero.
  EXPECT(__builtin_isnan(float(T(stepped(kInfinity, 1)))));
  EXPECT(__builtin_isnan(float(T(bit_cast<float>(0xFFFFFFFF)))));
}

TEST(HalfRoundsToNearestEven) { expect_nearest_even<Half>(10, 15); }

TEST(BFloat16RoundsToNearestEven) { expect_nearest_even<BFloat16>(7, 127); }

TEST(KnownBitPatterns) {
  EXPECT_EQ(encode<Half>(1), 0x3C00);
  EXPECT_EQ(encode<Half>(0.1f), 0x2E66);
  EXPECT_EQ(encode<Half>(65504), 0x7BFF);
  EXPECT_EQ(encode<BFloat16>(1), 0x3F80);
  EXPECT_EQ(encode<BFloat16>(3.14159f), 0x4049);
}

static_assert(std::is_trivially_copyable_v<Half> &&
              std::is_trivially_default_constructible_v<BFloat16>);

TEST(EachAssignmentRounds) {
  Half value = 2048;
  EXPECT_EQ(value + 1, 2049);
  EXPECT_EQ(value += 1, 2048);
  EXPECT_EQ(value -= 1, 2047);
  EXPECT_EQ(value *= 3, 6140);
  EXPECT_EQ(value /= 8, 767.5);
}

template <typename T>
struct Complex {
  T imag() const;
};

TEST(TypesHaveTheirDTypes) {
  EXPECT_EQ(dtype_of<bool>(), DType::kBool);
  EXPECT_EQ(dtype_of<int8_t>(), DType::kInt8);
  EXPECT_EQ(dtype_of<long long>(), DType::kInt64);
  EXPECT_EQ(dtype_of<uint16_t>(), DType::kUInt16);
  EXPECT_EQ(dtype_of<uint32_t>(), DType::kUInt32);
  EXPECT_EQ(dtype_of<Half>(), DType::kHalf);
  EXPECT_EQ(dtype_of<BFloat16>(), DType::kBFloat16);
  EXPECT_EQ(dtype_of<double>(), DType::kFloat64);
  EXPECT_EQ(dtype_of<Complex<float>>(), DType::kComplex64);
  EXPECT_EQ(dtype_of<Complex<double>>(), DType::kComplex128);
  EXPECT_EQ(dtype_of<std::string>(), DType::kString);
  EXPECT_EQ(dtype_of<const int>(), DType::kNone);
  EXPECT_EQ(dtype_of<long double>(), DType::kNone);
}

}  // namespace
}  // namespace portable::tests
