// Arithmetic on std::complex in a kernel. The library's own is for the host
// alone. These are no templates, so a call prefers them, and nvcc sees them
// only as it compiles for the GPU.

#ifndef PORTABLE_PRIVATE_GPU_COMPLEX_H_
#define PORTABLE_PRIVATE_GPU_COMPLEX_H_

#include <complex>

namespace portable::internal {

// Scaling by the larger part keeps the products from overflowing.
template <typename T>
__host__ __device__ std::complex<T> quotient(T a, T b, T c, T d) {
  if (c == 0 && d == 0) return {a / c, b / c};
  if (fabs(c) < fabs(d)) {
    const T ratio = c / d, scale = c * ratio + d;
    return {(a * ratio + b) / scale, (b * ratio - a) / scale};
  }
  const T ratio = d / c, scale = d * ratio + c;
  return {(b * ratio + a) / scale, (b - a * ratio) / scale};
}

}  // namespace portable::internal

// clang-format off
#define PORTABLE_COMPLEX(T, signature, ...) \
  __host__ __device__ inline complex<T> signature { return __VA_ARGS__; }
#define PORTABLE_COMPLEX_ARITHMETIC(T) \
  PORTABLE_COMPLEX(T, operator+(const complex<T>& a, const complex<T>& b), {a.real() + b.real(), a.imag() + b.imag()}) \
  PORTABLE_COMPLEX(T, operator-(const complex<T>& a, const complex<T>& b), {a.real() - b.real(), a.imag() - b.imag()}) \
  PORTABLE_COMPLEX(T, operator*(const complex<T>& a, const complex<T>& b), {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()}) \
  PORTABLE_COMPLEX(T, operator/(const complex<T>& a, const complex<T>& b), portable::internal::quotient(a.real(), a.imag(), b.real(), b.imag())) \
  PORTABLE_COMPLEX(T, operator+(const complex<T>& a, const T& b), {a.real() + b, a.imag()}) \
  PORTABLE_COMPLEX(T, operator-(const complex<T>& a, const T& b), {a.real() - b, a.imag()}) \
  PORTABLE_COMPLEX(T, operator*(const complex<T>& a, const T& b), {a.real() * b, a.imag() * b}) \
  PORTABLE_COMPLEX(T, operator/(const complex<T>& a, const T& b), {a.real() / b, a.imag() / b}) \
  PORTABLE_COMPLEX(T, operator+(const T& a, const complex<T>& b), b + a) \
  PORTABLE_COMPLEX(T, operator-(const T& a, const complex<T>& b), {a - b.real(), -b.imag()}) \
  PORTABLE_COMPLEX(T, operator*(const T& a, const complex<T>& b), b * a) \
  PORTABLE_COMPLEX(T, operator/(const T& a, const complex<T>& b), complex<T>(a) / b) \
  PORTABLE_COMPLEX(T, operator-(const complex<T>& a), {-a.real(), -a.imag()}) \
  PORTABLE_COMPLEX(T, conj(const complex<T>& a), {a.real(), -a.imag()}) \
  __host__ __device__ inline T norm(const complex<T>& a) { return a.real() * a.real() + a.imag() * a.imag(); } \
  __host__ __device__ inline T abs(const complex<T>& a) { return hypot(a.real(), a.imag()); }
namespace std {
PORTABLE_COMPLEX_ARITHMETIC(float)
PORTABLE_COMPLEX_ARITHMETIC(double)
}  // namespace std
#undef PORTABLE_COMPLEX
#undef PORTABLE_COMPLEX_ARITHMETIC
// clang-format on

#endif  // PORTABLE_PRIVATE_GPU_COMPLEX_H_
