// Ways for a kernel's thread to find its elements, and to move them quickly.
// portable/gpu.h includes this.

#ifndef PORTABLE_GPU_INDEXING_H_
#define PORTABLE_GPU_INDEXING_H_

#include <cstdint>

#include "portable/devices.h"

namespace portable {

// A grid_range has the positions below `count` that this thread takes.
class grid_range {
 public:
  __device__ explicit grid_range(int64_t count)
      : at_(int64_t{blockIdx.x} * blockDim.x + threadIdx.x),
        step_(int64_t{gridDim.x} * blockDim.x),
        count_(count) {}

  __device__ grid_range begin() const { return *this; }
  __device__ int64_t end() const { return count_; }
  __device__ int64_t operator*() const { return at_; }
  __device__ void operator++() {
    at_ += step_;
#ifdef __CUDA_ARCH__
    // To unroll the loop, nvcc would have each thread divide in 64 bits.
    asm("" : "+l"(at_));
#endif
  }
  __device__ bool operator!=(int64_t end) const { return at_ < end; }

 private:
  int64_t at_, step_, count_;
};

// This many elements of the largest type fill 16 bytes, the widest load.
template <typename... T>
constexpr int pack_width() {
  size_t largest = 1;
  ((largest = sizeof(T) > largest ? sizeof(T) : largest), ...);
  return 16 / largest;
}

// A Pack is neighbouring elements, which one instruction moves.
template <typename T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  PORTABLE_HOST_DEVICE T& operator[](int i) { return values[i]; }
  PORTABLE_HOST_DEVICE const T& operator[](int i) const { return values[i]; }

  T values[kWidth];
};

// A slice of a tensor may start anywhere, so ask this before as_packs.
template <int kWidth, typename... T>
bool start_packs(const T*... data) {
  return ((reinterpret_cast<uintptr_t>(data) % (sizeof(T) * kWidth) == 0) &&
          ...);
}

template <int kWidth, typename T>
__device__ Pack<T, kWidth>* as_packs(T* data) {
  return reinterpret_cast<Pack<T, kWidth>*>(data);
}
template <int kWidth, typename T>
__device__ const Pack<T, kWidth>* as_packs(const T* data) {
  return reinterpret_cast<const Pack<T, kWidth>*>(data);
}

// A GPU has no instruction to divide. The host makes a Divisor of a positive
// number, and a kernel then divides by it with one product.
class Divisor {
 public:
  explicit Divisor(int64_t value = 1) : value_(value), shift_(0) {
    while (uint64_t{1} << shift_ < uint64_t(value)) ++shift_;
    if (value > 0)
      factor_ = ((__uint128_t{1} << (63 + shift_)) - 1) / value + 1;
  }

  PORTABLE_HOST_DEVICE int64_t value() const { return value_; }

  // `number` must not be negative.
  friend __device__ int64_t operator/(int64_t number, const Divisor& by) {
    return __umul64hi(uint64_t(number) << 1, by.factor_) >> by.shift_;
  }
  friend __device__ int64_t operator%(int64_t number, const Divisor& by) {
    return number - number / by * by.value_;
  }

 private:
  int64_t value_;
  uint64_t factor_ = 0;
  int shift_;
};

}  // namespace portable

#endif  // PORTABLE_GPU_INDEXING_H_
