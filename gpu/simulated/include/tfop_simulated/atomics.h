// The atomic functions, for the types that CUDA has them for.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ATOMICS_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ATOMICS_H_

#pragma GCC system_header

namespace simulated_gpu {

// Replaces the value with update(value), and returns the old one.
template <typename T, typename Update>
TFOP_INLINE T atomically(T* address, Update update,
                         bool is_conditional = false) {
  T old;
  driver->begin_atomic(address, sizeof(T), &old, is_conditional);
  const T updated = update(old);
  driver->end_atomic(address, sizeof(T), &updated);
  return old;
}

}  // namespace simulated_gpu

// clang-format off
#define TFOP_IN_SCOPE(name, is_conditional, T, result, ...) \
  TFOP_INLINE T name(T* address, __VA_ARGS__) { \
    return simulated_gpu::atomically(address, [=]([[maybe_unused]] T old) -> T { return result; }, is_conditional); \
  }
#define TFOP_IN_EACH_SCOPE(name, ...) \
  TFOP_IN_SCOPE(name, __VA_ARGS__) TFOP_IN_SCOPE(name##_block, __VA_ARGS__) TFOP_IN_SCOPE(name##_system, __VA_ARGS__)
#define TFOP_ATOMIC(name, T, result) TFOP_IN_EACH_SCOPE(name, false, T, result, T value)
#define TFOP_CONDITIONAL(name, T, result) TFOP_IN_EACH_SCOPE(name, true, T, result, T value)
#define TFOP_COMPARE_AND_SWAP(T) TFOP_IN_EACH_SCOPE(atomicCAS, true, T, old == expected ? value : old, T expected, T value)
#define TFOP_ORDERED_ATOMICS(T) \
  TFOP_CONDITIONAL(atomicMin, T, value < old ? value : old) \
  TFOP_CONDITIONAL(atomicMax, T, value > old ? value : old) \
  TFOP_CONDITIONAL(atomicAnd, T, old & value) \
  TFOP_CONDITIONAL(atomicOr, T, old | value) \
  TFOP_ATOMIC(atomicXor, T, old ^ value)
#define TFOP_INTEGER_ATOMICS(T) \
  TFOP_ORDERED_ATOMICS(T) \
  TFOP_COMPARE_AND_SWAP(T) \
  TFOP_ATOMIC(atomicAdd, T, std::make_unsigned_t<T>(old) + value) \
  TFOP_CONDITIONAL(atomicExch, T, value)
TFOP_INTEGER_ATOMICS(int)
TFOP_INTEGER_ATOMICS(unsigned)
TFOP_INTEGER_ATOMICS(unsigned long long)
TFOP_ORDERED_ATOMICS(long long)
TFOP_COMPARE_AND_SWAP(unsigned short)
TFOP_ATOMIC(atomicSub, int, unsigned(old) - value)
TFOP_ATOMIC(atomicSub, unsigned, old - value)
TFOP_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
TFOP_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
TFOP_ATOMIC(atomicAdd, float, old + value)
TFOP_ATOMIC(atomicAdd, double, old + value)
TFOP_CONDITIONAL(atomicExch, float, value)
#undef TFOP_IN_SCOPE
#undef TFOP_IN_EACH_SCOPE
#undef TFOP_ATOMIC
#undef TFOP_CONDITIONAL
#undef TFOP_COMPARE_AND_SWAP
#undef TFOP_ORDERED_ATOMICS
#undef TFOP_INTEGER_ATOMICS
// clang-format on

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_ATOMICS_H_
