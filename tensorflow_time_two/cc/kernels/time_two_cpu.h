// The CPU loop, for one thread.

#ifndef TENSORFLOW_TIME_TWO_CC_KERNELS_TIME_TWO_CPU_H_
#define TENSORFLOW_TIME_TWO_CC_KERNELS_TIME_TWO_CPU_H_

#include <cstdint>

#include "time_two.h"

namespace time_two {

template <typename T>
[[gnu::always_inline]] inline void Simd(const T* in, T* out, int64_t size) {
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) out[i] = Twice(in[i]);
}

template <typename T>
[[gnu::always_inline]] inline void Loop(const T* in, T* out, int64_t size,
                                        bool prefetch) {
  constexpr int64_t kCacheLine = 64 / sizeof(T);
  constexpr int64_t kAhead = 32 * kCacheLine;
  int64_t done = 0;
  // The compiler unrolls a fixed count, so the loop's own instructions weigh
  // less.
  for (; done + kAhead < size; done += kCacheLine) {
    if (prefetch) __builtin_prefetch(in + done + kAhead);
    Simd(in + done, out + done, kCacheLine);
  }
  Simd(in + done, out + done, size - done);
}

// -march=native would tie the wheel to the build machine. A second copy of the
// loop, chosen at run time, gives wide vectors to the CPUs that have them.
#if defined(__x86_64__)
template <typename T>
[[gnu::target("avx2")]] void LoopAvx2(const T* in, T* out, int64_t size,
                                      bool prefetch) {
  Loop(in, out, size, prefetch);
}
#endif

// `in` and `out` are the same buffer, or do not overlap.
template <typename T>
void RunOnCpu(const T* in, T* out, int64_t size, bool prefetch) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    return LoopAvx2(in, out, size, prefetch);
  }
#endif
  Loop(in, out, size, prefetch);
}

}  // namespace time_two

#endif  // TENSORFLOW_TIME_TWO_CC_KERNELS_TIME_TWO_CPU_H_
