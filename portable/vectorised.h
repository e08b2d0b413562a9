// Wide vectors with no -march flag, which would tie a wheel to one kind of CPU:
// a function is compiled for several kinds, and one is chosen at run time.

#ifndef PORTABLE_VECTORISED_H_
#define PORTABLE_VECTORISED_H_

#include <type_traits>

namespace portable {
namespace internal {

// The bytes in this CPU's widest vector, or fewer if PORTABLE_VECTOR_BYTES
// says.
int vector_bytes();

template <int kBytes, typename Body>
[[gnu::always_inline]] inline void call_with_width(const Body& body) {
  using Width = std::integral_constant<int, kBytes>;
  if constexpr (std::is_invocable_v<const Body&, Width>) {
    body(Width());
  } else {
    body();
  }
}

// `flatten` inlines all that the body calls, which then gets the target too.
template <typename Body>
[[gnu::flatten]] void run_baseline(const Body& body) {
  call_with_width<16>(body);
}

#if defined(__x86_64__)
template <typename Body>
[[gnu::flatten, gnu::target("avx2")]] void run_avx2(const Body& body) {
  call_with_width<32>(body);
}

template <typename Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void run_avx2_fma(const Body& body) {
  call_with_width<32>(body);
}

template <typename Body>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma")]] void
run_avx512(const Body& body) {
  call_with_width<64>(body);
}
#endif

// For loops that memory limits. With no fused operations, the result is the
// same on every x86 CPU.
template <typename Body>
void vectorised_exactly(const Body& body) {
#if defined(__x86_64__)
  if (vector_bytes() >= 32) return run_avx2(body);
#endif
  run_baseline(body);
}

}  // namespace internal

// Calls `body`, compiled for this CPU's widest vectors. It may take one `auto`
// argument, a compile-time constant: the bytes in a vector, 16, 32 or 64.
template <typename Body>
void vectorised(const Body& body) {
#if defined(__x86_64__)
  const int bytes = internal::vector_bytes();
  if (bytes == 64) return internal::run_avx512(body);
  if (bytes == 32) return internal::run_avx2_fma(body);
#endif
  internal::run_baseline(body);
}

}  // namespace portable

#endif  // PORTABLE_VECTORISED_H_
