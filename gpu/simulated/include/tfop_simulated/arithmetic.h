// The arithmetic of device code that the C library lacks.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ARITHMETIC_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ARITHMETIC_H_

#pragma GCC system_header

namespace simulated_gpu {

template <typename T>
using Same = std::common_type_t<T>;

template <typename To, typename From>
To as(From from) {
  To to = {};
  memcpy(static_cast<void*>(&to), &from,
         sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// A GPU converts a float to the nearest integer that exists, and NaN to 0.
template <typename Integer>
Integer saturated(double x) {
  constexpr Integer kMost =
      std::make_unsigned_t<Integer>(-1) >> std::is_signed_v<Integer>;
  constexpr Integer kLeast = ~kMost;
  return x != x ? 0 : x >= kMost ? kMost : x <= kLeast ? kLeast : Integer(x);
}

}  // namespace simulated_gpu

// clang-format off
template <typename A, typename B>
using TfopNumber = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, std::common_type_t<A, B>>;
// A NaN loses, as in fmin.
template <typename A, typename B> TfopNumber<A, B> min(A a, B b) { return b < a || a != a ? b : a; }
template <typename A, typename B> TfopNumber<A, B> max(A a, B b) { return b > a || a != a ? b : a; }

template <typename T> TFOP_INLINE T __ldg(const T* address) { return *address; }
template <typename T> TFOP_INLINE T __ldca(const T* address) { return *address; }
template <typename T> TFOP_INLINE T __ldcg(const T* address) { return *address; }
template <typename T> TFOP_INLINE T __ldcs(const T* address) { return *address; }
template <typename T> TFOP_INLINE void __stcg(T* address, simulated_gpu::Same<T> value) { *address = value; }
template <typename T> TFOP_INLINE void __stcs(T* address, simulated_gpu::Same<T> value) { *address = value; }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return 1 / sqrt(double{x}); }
inline float normcdff(float x) { return erfc(-x * M_SQRT1_2) / 2; }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline int __float2int_rn(float x) { return simulated_gpu::saturated<int>(nearbyintf(x)); }
inline int __float2int_rz(float x) { return simulated_gpu::saturated<int>(x); }
inline int __float2int_rd(float x) { return simulated_gpu::saturated<int>(floorf(x)); }
inline int __float2int_ru(float x) { return simulated_gpu::saturated<int>(ceilf(x)); }
inline int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
inline int __mulhi(int a, int b) { return int64_t{a} * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }
inline unsigned __brev(unsigned x) { unsigned y = 0; for (int bit = 0; bit < 32; ++bit) y = y << 1 | (x >> bit & 1); return y; }
inline unsigned __byte_perm(unsigned a, unsigned b, unsigned choice) { unsigned y = 0; for (int i = 0; i < 4; ++i) y |= ((uint64_t{b} << 32 | a) >> 8 * (choice >> 4 * i & 7) & 255) << 8 * i; return y; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return (uint64_t{high} << 32 | low) << (by & 31) >> 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return (uint64_t{high} << 32 | low) >> (by & 31); }
inline int __dp4a(int a, int b, int sum) { for (int at = 0; at < 32; at += 8) sum = unsigned(sum) + int8_t(a >> at) * int8_t(b >> at); return sum; }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) { for (int at = 0; at < 32; at += 8) sum += uint8_t(a >> at) * uint8_t(b >> at); return sum; }
inline float rcbrtf(float x) { return 1 / cbrt(double{x}); }
inline float norm3df(float a, float b, float c) { return hypot(hypot(double{a}, double{b}), double{c}); }
// Later versions of glibc have these.
#if !__GLIBC_PREREQ(2, 41)
inline float sinpif(float x) { return x == truncf(x) && isfinite(x) ? 0 * x : sin(M_PI * fmodf(x, 2)); }
inline float cospif(float x) { return fabsf(fmodf(x, 1)) == 0.5f ? 0 : cos(M_PI * fmodf(x, 2)); }
#endif
#if !__GLIBC_PREREQ(2, 42)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#endif
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline int __float_as_int(float x) { return simulated_gpu::as<int>(x); }
inline unsigned __float_as_uint(float x) { return simulated_gpu::as<unsigned>(x); }
inline float __int_as_float(int x) { return simulated_gpu::as<float>(x); }
inline float __uint_as_float(unsigned x) { return simulated_gpu::as<float>(x); }
inline long long __double_as_longlong(double x) { return simulated_gpu::as<long long>(x); }
inline double __longlong_as_double(long long x) { return simulated_gpu::as<double>(x); }
// The C library declares these names, but does not export them.
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __exp10f exp10f
#define __log10f log10f
#define __sincosf sincosf
// clang-format on

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ARITHMETIC_H_
