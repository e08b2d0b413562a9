// Half and BFloat16 in a kernel. It needs no CUDA header for 16-bit floats, as
// those are slow to compile. portable/gpu.h includes this.

#ifndef PORTABLE_GPU_FLOATS_H_
#define PORTABLE_GPU_FLOATS_H_

#include "portable/dtypes.h"

namespace portable {
namespace internal {

template <typename T>
struct CudaTypeOf {
  using type = T;
};
template <typename Format>
struct CudaTypeOf<Float16<Format>> {
  using type = typename Format::Cuda;
};

}  // namespace internal

// This is __half for Half, __nv_bfloat16 for BFloat16, and else T itself.
template <typename T>
using CudaType = typename internal::CudaTypeOf<T>::type;

// These keep the bits. The way back needs no call.
template <typename T>
PORTABLE_HOST_DEVICE CudaType<T> to_cuda(T value) {
  return internal::bit_cast<CudaType<T>>(value);
}
template <typename T>
PORTABLE_HOST_DEVICE CudaType<T>* to_cuda(T* data) {
  return reinterpret_cast<CudaType<T>*>(data);
}
template <typename T>
PORTABLE_HOST_DEVICE const CudaType<T>* to_cuda(const T* data) {
  return reinterpret_cast<const CudaType<T>*>(data);
}

}  // namespace portable

#ifdef TFOP_SIMULATED_GPU

// The simulated __ldg and shuffles take any type.
template <typename Format>
TFOP_INLINE portable::internal::Float16<Format> atomicAdd(
    portable::internal::Float16<Format>* address, float value) {
  using T = portable::internal::Float16<Format>;
  return simulated_gpu::atomically(
      address, [addend = T(value)](T old) { return T(old + addend); });
}

#else

namespace portable::internal::cuda {

// An older GPU swaps the 32 bits that hold the value.
template <typename T>
__device__ T add_by_swapping(T* address, T value) {
  const uintptr_t at = reinterpret_cast<uintptr_t>(address);
  unsigned* const word = reinterpret_cast<unsigned*>(at & ~uintptr_t{3});
  const int shift = at & 2 ? 16 : 0;
  for (unsigned seen = *word;;) {
    const T old = bit_cast<T>(uint16_t(seen >> shift));
    const unsigned sum = bit_cast<uint16_t>(T(old + value));
    const unsigned expected = seen;
    seen = atomicCAS(word, seen, (seen & ~(0xFFFFu << shift)) | sum << shift);
    if (seen == expected) return old;
  }
}

}  // namespace portable::internal::cuda

// clang-format off
#define PORTABLE_BITS(value) portable::internal::bit_cast<uint16_t>(value)
#define PORTABLE_ATOMIC_ADD(T, instruction, architecture) \
  __device__ inline T atomicAdd(T* address, T value) { \
    if constexpr (PORTABLE_ARCHITECTURE < architecture) { \
      return portable::internal::cuda::add_by_swapping(address, value); \
    } else { \
      uint16_t old; \
      asm volatile(instruction " %0, [%1], %2;" : "=h"(old) : "l"(address), "h"(PORTABLE_BITS(value)) : "memory"); \
      return portable::internal::bit_cast<T>(old); \
    } \
  }
#define PORTABLE_SHUFFLE(T, name, Lane) \
  __device__ inline T name(unsigned mask, T value, Lane lane, int width = 32) { \
    return portable::internal::bit_cast<T>(uint16_t(name(mask, unsigned{PORTABLE_BITS(value)}, lane, width))); \
  }
#define PORTABLE_MOVES(T) \
  PORTABLE_SHUFFLE(T, __shfl_sync, int) \
  PORTABLE_SHUFFLE(T, __shfl_up_sync, unsigned) \
  PORTABLE_SHUFFLE(T, __shfl_down_sync, unsigned) \
  PORTABLE_SHUFFLE(T, __shfl_xor_sync, int) \
  __device__ inline T __ldg(const T* address) { \
    return portable::internal::bit_cast<T>(__ldg(reinterpret_cast<const uint16_t*>(address))); \
  }
#ifdef __CUDA_ARCH__
#define PORTABLE_ARCHITECTURE __CUDA_ARCH__
#else
#define PORTABLE_ARCHITECTURE 0
#endif
PORTABLE_ATOMIC_ADD(portable::Half, "atom.add.noftz.f16", 700)
PORTABLE_ATOMIC_ADD(portable::BFloat16, "atom.add.noftz.bf16", 900)
PORTABLE_MOVES(portable::Half)
PORTABLE_MOVES(portable::BFloat16)
#undef PORTABLE_BITS
#undef PORTABLE_ATOMIC_ADD
#undef PORTABLE_SHUFFLE
#undef PORTABLE_MOVES
#undef PORTABLE_ARCHITECTURE
// clang-format on

#endif

#endif  // PORTABLE_GPU_FLOATS_H_
