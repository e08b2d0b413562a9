// Lets CUDA's math headers compile with libc++ 17. tfop/environments/libcxx.py
// installs this file as math.h, which those headers include as they begin.

#include_next <math.h>

#if defined(__CUDACC__) && !defined(__HORIZON__)

// CUDA matches libc++'s declarations only on systems that always have libc++.
// Only CUDA reads this one's name. It comes too late to change anything else.
#define __HORIZON__ 1

// That system's isnan lacks the throw() of glibc's.
#pragma nv_diag_suppress 541

// CUDA declares these after <cmath>, too late for std:: to have them.
extern "C++" {
inline __host__ __device__ int isfinite(float);
inline __host__ __device__ int isfinite(double);
inline __host__ __device__ int isfinite(long double);
inline __host__ __device__ int signbit(float);
inline __host__ __device__ int signbit(double);
inline __host__ __device__ int signbit(long double);
}

#endif
