// A 16-bit float, its pair and their functions. cuda_fp16.h and cuda_bf16.h
// each include this, with these macros:
//
//   TFOP_H and TFOP_H2   the two types
//   TFOP_RAW             the struct of a TFOP_H's bits
//   TFOP_FORMAT          the NarrowFormat
//   TFOP_NAMED(a, b)     a name with the type's word between a and b
//   TFOP_NAMED2(a, b)    the same for the pair

#pragma GCC system_header

// clang-format off
struct TFOP_RAW { unsigned short x; };

struct TFOP_H {
  TFOP_H() = default;
  constexpr TFOP_H(TFOP_RAW raw) : __x(raw.x) {}
  TFOP_H(float value) : __x(TFOP_FORMAT::encode(value)) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  TFOP_H(T value) : __x(TFOP_FORMAT::encode(double(value))) {}
  operator TFOP_RAW() const { return {__x}; }
  [[gnu::always_inline]] operator float() const { return TFOP_FORMAT::decode(__x); }

  unsigned short __x;
};

struct alignas(4) TFOP_H2 {
  TFOP_H2() = default;
  TFOP_H2(TFOP_H x, TFOP_H y) : x(x), y(y) {}

  TFOP_H x, y;
};

// Conversions.

inline float TFOP_NAMED(__, 2float)(TFOP_H a) { return a; }
inline TFOP_H TFOP_NAMED(__float2, )(float a) { return a; }
inline TFOP_H TFOP_NAMED(__double2, )(double a) { return a; }
inline TFOP_H TFOP_NAMED(__float2, _rn)(float a) { return a; }
inline TFOP_H TFOP_NAMED(__float2, _rz)(float a) { return TFOP_RAW{TFOP_FORMAT::encode(a, trunc)}; }
inline TFOP_H TFOP_NAMED(__float2, _rd)(float a) { return TFOP_RAW{TFOP_FORMAT::encode(a, floor)}; }
inline TFOP_H TFOP_NAMED(__float2, _ru)(float a) { return TFOP_RAW{TFOP_FORMAT::encode(a, ceil)}; }
inline TFOP_H TFOP_NAMED(__int2, _rn)(int a) { return a; }
inline TFOP_H TFOP_NAMED(__uint2, _rn)(unsigned a) { return a; }
inline TFOP_H TFOP_NAMED(__ushort_as_, )(unsigned short a) { return TFOP_RAW{a}; }
inline TFOP_H TFOP_NAMED(__short_as_, )(short a) { return TFOP_RAW{(unsigned short)a}; }
inline unsigned short TFOP_NAMED(__, _as_ushort)(TFOP_H a) { return a.__x; }
inline short TFOP_NAMED(__, _as_short)(TFOP_H a) { return a.__x; }
inline TFOP_H2 TFOP_NAMED2(make_, )(TFOP_H x, TFOP_H y) { return {x, y}; }
inline TFOP_H2 TFOP_NAMED2(__halves2, )(TFOP_H x, TFOP_H y) { return {x, y}; }
inline TFOP_H2 TFOP_NAMED2(__floats2, _rn)(float x, float y) { return {x, y}; }
inline TFOP_H2 TFOP_NAMED2(__float2, _rn)(float a) { return {a, a}; }
inline TFOP_H2 TFOP_NAMED2(__float22, _rn)(float2 a) { return {a.x, a.y}; }
inline float2 TFOP_NAMED2(__, 2float2)(TFOP_H2 a) { return {a.x, a.y}; }
inline TFOP_H TFOP_NAMED(__low2, )(TFOP_H2 a) { return a.x; }
inline TFOP_H TFOP_NAMED(__high2, )(TFOP_H2 a) { return a.y; }
inline TFOP_H2 TFOP_NAMED2(__low2, )(TFOP_H2 a) { return {a.x, a.x}; }
inline TFOP_H2 TFOP_NAMED2(__high2, )(TFOP_H2 a) { return {a.y, a.y}; }
inline TFOP_H2 TFOP_NAMED2(__lows2, )(TFOP_H2 a, TFOP_H2 b) { return {a.x, b.x}; }
inline TFOP_H2 TFOP_NAMED2(__highs2, )(TFOP_H2 a, TFOP_H2 b) { return {a.y, b.y}; }
inline TFOP_H2 __lowhigh2highlow(TFOP_H2 a) { return {a.y, a.x}; }
inline float __low2float(TFOP_H2 a) { return a.x; }
inline float __high2float(TFOP_H2 a) { return a.y; }

// Arithmetic. Each function for a pair works on both of its halves.

#define TFOP_UNARY(name, for_pairs, result) \
  inline TFOP_H name(TFOP_H h) { const double a = float(h); return result; } \
  inline TFOP_H2 for_pairs(TFOP_H2 a) { return {name(a.x), name(a.y)}; }
#define TFOP_BINARY(name, for_pairs, result) \
  inline TFOP_H name(TFOP_H g, TFOP_H h) { const double a = float(g), b = float(h); return result; } \
  inline TFOP_H2 for_pairs(TFOP_H2 a, TFOP_H2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define TFOP_TERNARY(name, for_pairs, result) \
  inline TFOP_H name(TFOP_H f, TFOP_H g, TFOP_H h) { const double a = fma(double(float(f)), double(float(g)), double(float(h))); return result; } \
  inline TFOP_H2 for_pairs(TFOP_H2 a, TFOP_H2 b, TFOP_H2 c) { return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)}; }
#define TFOP_OPERATOR(sign, name, for_pairs) \
  TFOP_BINARY(name, for_pairs, a sign b) \
  inline TFOP_H operator sign(const TFOP_H& a, const TFOP_H& b) { return name(a, b); } \
  inline TFOP_H2 operator sign(const TFOP_H2& a, const TFOP_H2& b) { return for_pairs(a, b); } \
  [[gnu::always_inline]] inline TFOP_H& operator sign##=(TFOP_H& a, const TFOP_H& b) { return a = name(a, b); } \
  [[gnu::always_inline]] inline TFOP_H2& operator sign##=(TFOP_H2& a, const TFOP_H2& b) { return a = for_pairs(a, b); }
#define TFOP_COMPARISON(sign, name) \
  inline bool __h##name(TFOP_H a, TFOP_H b) { return float(a) sign float(b) && !isunordered(float(a), float(b)); } \
  inline bool __h##name##u(TFOP_H a, TFOP_H b) { return float(a) sign float(b) || isunordered(float(a), float(b)); } \
  inline TFOP_H2 __h##name##2(TFOP_H2 a, TFOP_H2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
  inline bool __hb##name##2(TFOP_H2 a, TFOP_H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  inline bool operator sign(const TFOP_H& a, const TFOP_H& b) { return float(a) sign float(b); } \
  inline bool operator sign(const TFOP_H2& a, const TFOP_H2& b) { return a.x sign b.x && a.y sign b.y; }
TFOP_OPERATOR(+, __hadd, __hadd2)
TFOP_OPERATOR(-, __hsub, __hsub2)
TFOP_OPERATOR(*, __hmul, __hmul2)
TFOP_OPERATOR(/, __hdiv, __h2div)
TFOP_BINARY(__hadd_rn, __hadd2_rn, a + b)
TFOP_BINARY(__hsub_rn, __hsub2_rn, a - b)
TFOP_BINARY(__hmul_rn, __hmul2_rn, a * b)
TFOP_BINARY(__hadd_sat, __hadd2_sat, fmin(fmax(a + b, 0), 1))
TFOP_BINARY(__hsub_sat, __hsub2_sat, fmin(fmax(a - b, 0), 1))
TFOP_BINARY(__hmul_sat, __hmul2_sat, fmin(fmax(a * b, 0), 1))
TFOP_BINARY(__hmax, __hmax2, fmax(a, b))
TFOP_BINARY(__hmin, __hmin2, fmin(a, b))
TFOP_BINARY(__hmax_nan, __hmax2_nan, isunordered(a, b) ? NAN : fmax(a, b))
TFOP_BINARY(__hmin_nan, __hmin2_nan, isunordered(a, b) ? NAN : fmin(a, b))
TFOP_TERNARY(__hfma, __hfma2, a)
TFOP_TERNARY(__hfma_sat, __hfma2_sat, fmin(fmax(a, 0), 1))
TFOP_TERNARY(__hfma_relu, __hfma2_relu, a < 0 ? 0 : a)
TFOP_UNARY(__hneg, __hneg2, -a)
TFOP_UNARY(__habs, __habs2, fabs(a))
TFOP_UNARY(hsqrt, h2sqrt, sqrt(a))
TFOP_UNARY(hrsqrt, h2rsqrt, 1 / sqrt(a))
TFOP_UNARY(hrcp, h2rcp, 1 / a)
TFOP_UNARY(hexp, h2exp, exp(a))
TFOP_UNARY(hexp2, h2exp2, exp2(a))
TFOP_UNARY(hexp10, h2exp10, exp10(a))
TFOP_UNARY(hlog, h2log, log(a))
TFOP_UNARY(hlog2, h2log2, log2(a))
TFOP_UNARY(hlog10, h2log10, log10(a))
TFOP_UNARY(hsin, h2sin, sin(a))
TFOP_UNARY(hcos, h2cos, cos(a))
TFOP_UNARY(htanh, h2tanh, tanh(a))
TFOP_UNARY(hfloor, h2floor, floor(a))
TFOP_UNARY(hceil, h2ceil, ceil(a))
TFOP_UNARY(htrunc, h2trunc, trunc(a))
TFOP_UNARY(hrint, h2rint, nearbyint(a))
TFOP_COMPARISON(==, eq)
TFOP_COMPARISON(!=, ne)
TFOP_COMPARISON(<, lt)
TFOP_COMPARISON(<=, le)
TFOP_COMPARISON(>, gt)
TFOP_COMPARISON(>=, ge)
inline TFOP_H operator-(const TFOP_H& a) { return __hneg(a); }
inline TFOP_H2 operator-(const TFOP_H2& a) { return __hneg2(a); }
inline bool __hisnan(TFOP_H a) { return a != a; }
inline TFOP_H2 __hisnan2(TFOP_H2 a) { return {__hisnan(a.x), __hisnan(a.y)}; }
inline int __hisinf(TFOP_H a) { return !isinf(float(a)) ? 0 : float(a) > 0 ? 1 : -1; }

#ifdef TFOP_SIMULATED_GPU
inline int TFOP_NAMED(__, 2int_rn)(TFOP_H a) { return __float2int_rn(a); }
inline int TFOP_NAMED(__, 2int_rz)(TFOP_H a) { return __float2int_rz(a); }
inline int TFOP_NAMED(__, 2int_rd)(TFOP_H a) { return __float2int_rd(a); }
inline int TFOP_NAMED(__, 2int_ru)(TFOP_H a) { return __float2int_ru(a); }
TFOP_INLINE TFOP_H atomicAdd(TFOP_H* address, TFOP_H value) { return simulated_gpu::atomically(address, [=](TFOP_H old) { return old + value; }); }
TFOP_INLINE TFOP_H2 atomicAdd(TFOP_H2* address, TFOP_H2 value) { return simulated_gpu::atomically(address, [=](TFOP_H2 old) { return old + value; }); }
#endif
// clang-format on

#undef TFOP_UNARY
#undef TFOP_BINARY
#undef TFOP_TERNARY
#undef TFOP_OPERATOR
#undef TFOP_COMPARISON
#undef TFOP_H
#undef TFOP_H2
#undef TFOP_RAW
#undef TFOP_FORMAT
#undef TFOP_NAMED
#undef TFOP_NAMED2
