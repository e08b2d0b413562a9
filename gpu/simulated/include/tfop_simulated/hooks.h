// The calls that are put into a CUDA source. The compiler makes most of them,
// as if for ThreadSanitizer, but no sanitizer's runtime is linked.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_HOOKS_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_HOOKS_H_

#pragma GCC system_header

namespace simulated_gpu {

// gpu/simulated/compile.py writes the calls of these two.
TFOP_INLINE bool enter_kernel(int most_threads = kMostBlockThreads, int = 0,
                              int = 0) {
  return driver && driver->enter_kernel(most_threads);
}
template <typename... T>
bool declare_shared(T&... variables) {
  if (driver) {
    (driver->declare_shared(__builtin_addressof(variables), sizeof(T)), ...);
  }
  return true;
}

}  // namespace simulated_gpu

// clang-format off
#define TFOP_HOOK extern "C" __attribute__((weak, visibility("hidden"), no_sanitize("thread", "bounds", "alignment")))
#define TFOP_TELL(at, bytes, kind) { \
    using namespace simulated_gpu; \
    if (uintptr_t(at) - uintptr_t(&registers) >= sizeof registers && at != &driver && driver && uintptr_t(at) - driver->stacks >= driver->stack_bytes) { \
      driver->access(at, bytes, Access::kind, __builtin_return_address(0)); \
    } \
  }
#define TFOP_OF_SIZE(name, kind, bytes) \
  TFOP_HOOK void __tsan_##name##bytes(void* at) TFOP_TELL(at, bytes, kind) \
  TFOP_HOOK void __tsan_unaligned_##name##bytes(void* at) __attribute__((alias("__tsan_" #name #bytes)));
#define TFOP_HOOKS(name, kind) \
  TFOP_OF_SIZE(name, kind, 1) TFOP_OF_SIZE(name, kind, 2) TFOP_OF_SIZE(name, kind, 4) \
  TFOP_OF_SIZE(name, kind, 8) TFOP_OF_SIZE(name, kind, 16)
TFOP_HOOKS(read, kRead)
TFOP_HOOKS(write, kWrite)
TFOP_HOOKS(volatile_read, kVolatileRead)
TFOP_HOOKS(volatile_write, kVolatileWrite)
TFOP_HOOK void __tsan_read_range(void* at, long bytes) TFOP_TELL(at, bytes, kRead)
TFOP_HOOK void __tsan_write_range(void* at, long bytes) TFOP_TELL(at, bytes, kWrite)
TFOP_HOOK void __tsan_vptr_update(void*, void*) {}
TFOP_HOOK void __tsan_init() {}
TFOP_HOOK void __ubsan_handle_out_of_bounds(void*, void*) { if (simulated_gpu::driver) simulated_gpu::driver->index_out_of_bounds(); }
TFOP_HOOK void __ubsan_handle_type_mismatch_v1(void*, void* at) { if (simulated_gpu::driver) simulated_gpu::driver->misaligned(at); }

#ifdef __clang__
TFOP_HOOK void __tsan_vptr_read(void*) {}
TFOP_HOOK void* __tsan_memset(void* to, int byte, size_t bytes) {
  TFOP_TELL(to, bytes, kWrite)
  for (size_t i = 0; i < bytes; ++i) static_cast<volatile char*>(to)[i] = byte;
  return to;
}
TFOP_HOOK void* __tsan_memmove(void* to, const void* from, size_t bytes) {
  TFOP_TELL(from, bytes, kRead) TFOP_TELL(to, bytes, kWrite)
  void* (*volatile move)(void*, const void*, size_t) = memmove;
  return move(to, from, bytes);
}
TFOP_HOOK void* __tsan_memcpy(void*, const void*, size_t) __attribute__((alias("__tsan_memmove")));
#else
// Only host code has C++'s atomics, but GCC has no way to leave them alone.
#define TFOP_UPDATE(name, builtin, bits, T) \
  TFOP_HOOK T __tsan_atomic##bits##_##name(volatile void* at, T value, int) { return builtin((volatile T*)at, value, __ATOMIC_SEQ_CST); }
#define TFOP_SWAP(name, bits, T) \
  TFOP_HOOK bool __tsan_atomic##bits##_compare_exchange_##name(volatile void* at, void* expected, T value, int, int) { \
    return __atomic_compare_exchange_n((volatile T*)at, (T*)expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }
#define TFOP_ATOMICS(bits, T) \
  TFOP_HOOK T __tsan_atomic##bits##_load(const volatile void* at, int) { return __atomic_load_n((const volatile T*)at, __ATOMIC_SEQ_CST); } \
  TFOP_HOOK void __tsan_atomic##bits##_store(volatile void* at, T value, int) { __atomic_store_n((volatile T*)at, value, __ATOMIC_SEQ_CST); } \
  TFOP_UPDATE(exchange, __atomic_exchange_n, bits, T) TFOP_SWAP(strong, bits, T) TFOP_SWAP(weak, bits, T) \
  TFOP_UPDATE(fetch_add, __atomic_fetch_add, bits, T) TFOP_UPDATE(fetch_sub, __atomic_fetch_sub, bits, T) \
  TFOP_UPDATE(fetch_and, __atomic_fetch_and, bits, T) TFOP_UPDATE(fetch_or, __atomic_fetch_or, bits, T) \
  TFOP_UPDATE(fetch_xor, __atomic_fetch_xor, bits, T)
TFOP_ATOMICS(8, uint8_t) TFOP_ATOMICS(16, uint16_t) TFOP_ATOMICS(32, uint32_t) TFOP_ATOMICS(64, uint64_t)
TFOP_HOOK void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
TFOP_HOOK void __tsan_atomic_signal_fence(int) {}
#undef TFOP_UPDATE
#undef TFOP_SWAP
#undef TFOP_ATOMICS
#endif
#undef TFOP_HOOK
#undef TFOP_TELL
#undef TFOP_OF_SIZE
#undef TFOP_HOOKS
// clang-format on

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_HOOKS_H_
