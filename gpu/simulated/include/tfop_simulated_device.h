// What nvcc gives device code. gpu/simulated/compile.py puts this at the top of
// each CUDA source. One CUDA thread runs at a time, until it waits for others.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_DEVICE_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_DEVICE_H_

#pragma GCC system_header

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <type_traits>

#include "device_launch_parameters.h"

#define TFOP_SIMULATED_GPU 1

#pragma GCC visibility push(hidden)

inline constexpr int warpSize = simulated_gpu::kWarpSize;

namespace simulated_gpu {

template <typename T>
using Same = std::common_type_t<T>;

template <typename To, typename From>
To as(From from) {
  To to = {};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline int lane() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) %
         warpSize;
}

// A lane that takes no part gives all ones, which is NaN or -1.
template <typename T>
T shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t values[warpSize];
  const unsigned present = driver->meet_warp(mask, as<uint64_t>(value), values);
  return as<T>(present >> source & 1 ? values[source] : ~uint64_t{0});
}

template <typename T>
T exchange(T* address, Same<T> value) {
  const T old = *address;
  *address = value;
  return old;
}

}  // namespace simulated_gpu

// Barriers.

inline int __syncthreads_count(int vote) {
  return simulated_gpu::driver->meet_block(vote);
}
inline void __syncthreads() { __syncthreads_count(0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
inline void __threadfence() {}
inline void __threadfence_block() {}
[[noreturn]] inline void __trap() {
  fputs("Simulated GPU: a kernel calls __trap().\n", stderr);
  abort();
}

// Warps.

inline unsigned __ballot_sync(unsigned mask, int vote) {
  uint64_t votes[warpSize];
  unsigned result = simulated_gpu::driver->meet_warp(mask, vote != 0, votes);
  for (int lane = 0; lane < warpSize; ++lane) {
    if (result >> lane & 1 && !votes[lane]) result ^= 1u << lane;
  }
  return result;
}
inline void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, 0); }
inline int __any_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, vote) != 0;
}
inline int __all_sync(unsigned mask, int vote) {
  return !__any_sync(mask, !vote);
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  const int first = simulated_gpu::lane() / width * width;
  return simulated_gpu::shuffle(mask, value, first + (source & (width - 1)));
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = warpSize) {
  const unsigned lane = simulated_gpu::lane();
  return simulated_gpu::shuffle(mask, value,
                                lane % width >= by ? lane - by : lane);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = warpSize) {
  const unsigned lane = simulated_gpu::lane();
  return simulated_gpu::shuffle(mask, value,
                                by < width - lane % width ? lane + by : lane);
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const int lane = simulated_gpu::lane(), other = (lane ^ bits) & 31;
  return simulated_gpu::shuffle(mask, value,
                                other / width > lane / width ? lane : other);
}

// Atomics, for the types that CUDA has them for.

#define TFOP_ATOMIC(name, T, result)                 \
  inline T name(T* address, T value) {               \
    [[maybe_unused]] const T old = *address;         \
    return simulated_gpu::exchange(address, result); \
  }
#define TFOP_INTEGER_ATOMICS(T)                                              \
  TFOP_ATOMIC(atomicAdd, T, std::make_unsigned_t<T>(old) + value)            \
  TFOP_ATOMIC(atomicExch, T, value)                                          \
  TFOP_ATOMIC(atomicMin, T, value < old ? value : old)                       \
  TFOP_ATOMIC(atomicMax, T, value > old ? value : old)                       \
  TFOP_ATOMIC(atomicAnd, T, old& value)                                      \
  TFOP_ATOMIC(atomicOr, T, old | value)                                      \
  TFOP_ATOMIC(atomicXor, T, old ^ value)                                     \
  inline T atomicCAS(T* address, T expected, T value) {                      \
    return simulated_gpu::exchange(address,                                  \
                                   *address == expected ? value : *address); \
  }
// clang-format off
TFOP_INTEGER_ATOMICS(int)
TFOP_INTEGER_ATOMICS(unsigned)
TFOP_INTEGER_ATOMICS(unsigned long long)
TFOP_ATOMIC(atomicMin, long long, value < old ? value : old)
TFOP_ATOMIC(atomicMax, long long, value > old ? value : old)
TFOP_ATOMIC(atomicSub, int, unsigned(old) - value)
TFOP_ATOMIC(atomicSub, unsigned, old - value)
TFOP_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
TFOP_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
TFOP_ATOMIC(atomicAdd, float, old + value)
TFOP_ATOMIC(atomicAdd, double, old + value)
TFOP_ATOMIC(atomicExch, float, value)
#undef TFOP_ATOMIC
#undef TFOP_INTEGER_ATOMICS

// Arithmetic. The C library has the rest.

template <typename A, typename B>
using TfopNumber = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, std::common_type_t<A, B>>;
// A NaN loses, as in fmin.
template <typename A, typename B> TfopNumber<A, B> min(A a, B b) { return b < a || a != a ? b : a; }
template <typename A, typename B> TfopNumber<A, B> max(A a, B b) { return b > a || a != a ? b : a; }

template <typename T> T __ldg(const T* address) { return *address; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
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

// The compiler calls these before each access, as for the Linux kernel's
// sanitizer. No sanitizer's runtime is linked.

#define TFOP_HOOK extern "C" [[gnu::weak, gnu::no_sanitize_address]] void
#define TFOP_TELL(call) { if (simulated_gpu::driver) simulated_gpu::driver->call; }
#define TFOP_HOOKS(kind, is_write) \
  TFOP_HOOK __asan_##kind##1_noabort(void* at) TFOP_TELL(access(at, 1, is_write)) \
  TFOP_HOOK __asan_##kind##2_noabort(void* at) TFOP_TELL(access(at, 2, is_write)) \
  TFOP_HOOK __asan_##kind##4_noabort(void* at) TFOP_TELL(access(at, 4, is_write)) \
  TFOP_HOOK __asan_##kind##8_noabort(void* at) TFOP_TELL(access(at, 8, is_write)) \
  TFOP_HOOK __asan_##kind##16_noabort(void* at) TFOP_TELL(access(at, 16, is_write)) \
  TFOP_HOOK __asan_##kind##N_noabort(void* at, long bytes) TFOP_TELL(access(at, bytes, is_write))
TFOP_HOOKS(load, false)
TFOP_HOOKS(store, true)
TFOP_HOOK __asan_handle_no_return() {}
TFOP_HOOK __asan_before_dynamic_init(const void*) {}
TFOP_HOOK __asan_after_dynamic_init() {}
TFOP_HOOK __ubsan_handle_out_of_bounds(void*, void*) TFOP_TELL(index_out_of_bounds())
TFOP_HOOK __ubsan_handle_type_mismatch_v1(void*, void* at) TFOP_TELL(misaligned(at))
#undef TFOP_HOOK
#undef TFOP_TELL
#undef TFOP_HOOKS
// clang-format on

#pragma GCC visibility pop

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_DEVICE_H_
