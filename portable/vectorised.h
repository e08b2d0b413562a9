// Wide vectors with no -march flag, which would tie a wheel to one kind of CPU:
// a function is compiled for several kinds, and one is chosen at run time.

#ifndef PORTABLE_VECTORISED_H_
#define PORTABLE_VECTORISED_H_

#include <type_traits>

// clang warns of each `#pragma omp simd` loop that it cannot vectorise, as in a
// transform of a dtype that has no vector instructions.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

// A function gets wide vectors only where it is inlined into `vectorised`.
#define PORTABLE_INLINE [[gnu::always_inline]] inline

namespace portable {
namespace internal {

// Returns the bytes in this CPU's widest vector, or fewer if
// PORTABLE_VECTOR_BYTES says so.
int vector_bytes();

// `flatten` inlines the body, which then gets the target too.
template <typename Body, typename... Width>
[[gnu::flatten]] void run_baseline(const Body& body, Width... width) {
  body(width...);
}

#if defined(__x86_64__)
template <typename Body>
[[gnu::flatten, gnu::target("avx2")]] void run_avx2(const Body& body) {
  body();
}

template <typename Body, typename... Width>
[[gnu::flatten, gnu::target("avx2,fma")]] void run_avx2_fma(const Body& body,
                                                            Width... width) {
  body(width...);
}

template <typename Body, typename... Width>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma")]] void
run_avx512(const Body& body, Width... width) {
  body(width...);
}
#endif

// AVX-512 brings fused operations, which only GCC can forgo in one function.
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define PORTABLE_HAS_UNFUSED_AVX512
template <typename Body>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq"),
  gnu::optimize("fp-contract=off")]] void run_unfused_avx512(const Body& body) {
  body();
}
#endif

template <int kBytes>
using Bytes = std::integral_constant<int, kBytes>;

template <typename Body, typename... Width>
void run_widest(const Body& body, Width...) {
#if defined(__x86_64__)
  const int bytes = vector_bytes();
  if (bytes == 64) return run_avx512(body, (void(Width()), Bytes<64>())...);
  if (bytes == 32) return run_avx2_fma(body, (void(Width()), Bytes<32>())...);
#endif
  run_baseline(body, Width()...);
}

// It fuses no operations, so the result is the same on every x86 CPU. A loop
// that memory limits gains nothing from the widest vectors.
template <bool kNeedsWidest = false, typename Body>
void vectorised_exactly(const Body& body) {
#ifdef PORTABLE_HAS_UNFUSED_AVX512
  if constexpr (kNeedsWidest) {
    if (vector_bytes() == 64) return run_unfused_avx512(body);
  }
#endif
#if defined(__x86_64__)
  if (vector_bytes() >= 32) return run_avx2(body);
#endif
  run_baseline(body);
}

}  // namespace internal

// Calls `body`, compiled for this CPU's widest vectors. It may take one `auto`
// argument, a compile-time constant: the bytes in a vector, 16, 32 or 64. Mark
// the functions that hold its loops with PORTABLE_INLINE.
template <typename Body>
void vectorised(const Body& body) {
  if constexpr (std::is_invocable_v<const Body&>) {
    internal::run_widest(body);
  } else {
    internal::run_widest(body, internal::Bytes<16>());
  }
}

}  // namespace portable

#endif  // PORTABLE_VECTORISED_H_
