// Barriers, fences and the functions of a warp.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_THREADS_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_THREADS_H_

#pragma GCC system_header

#include "tfop_simulated/arithmetic.h"

inline constexpr int warpSize = simulated_gpu::kWarpSize;

namespace simulated_gpu {

inline int rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
inline int lane() { return rank_in_block() % warpSize; }

// Stands for a value that CUDA leaves undefined. It is NaN, or -1.
template <typename T>
T undefined() {
  union Either {
    Either() { memset(bytes, 0xFF, sizeof bytes); }
    ~Either() {}
    char bytes[sizeof(T)];
    T value;
  } either;
  return either.value;
}

// Holds the value of each lane of a mask, which all make one at once.
template <typename T>
class Gathered {
 public:
  Gathered(unsigned mask, const T& value) {
    uint64_t own[kWords] = {};
    memcpy(own, &value, sizeof(T));
    for (int word = 0; word < kWords; ++word) {
      present = driver->meet_warp(mask, own[word], words_[word]);
    }
  }

  bool has(int lane) const { return present >> lane & 1; }

  T operator[](int lane) const {
    T value = undefined<T>();
    if (!has(lane)) return value;
    uint64_t words[kWords];
    for (int word = 0; word < kWords; ++word) words[word] = words_[word][lane];
    memcpy(static_cast<void*>(&value), words, sizeof(T));
    return value;
  }

  // Combines the values of the lanes from `first`, and before `end`.
  template <typename Combine>
  T fold(int first, int end, Combine combine) const {
    T total = (*this)[first];
    for (int lane = first + 1; lane < end; ++lane) {
      if (has(lane)) total = combine(total, (*this)[lane]);
    }
    return total;
  }

  template <typename Test>
  unsigned lanes_where(Test test) const {
    unsigned result = 0;
    for (int lane = 0; lane < warpSize; ++lane) {
      if (has(lane) && test((*this)[lane])) result |= 1u << lane;
    }
    return result;
  }

  unsigned present;

 private:
  static constexpr int kWords = (sizeof(T) + 7) / 8;

  uint64_t words_[kWords][kWarpSize];
};

template <typename T>
T shuffle(unsigned mask, T value, int source) {
  return Gathered<T>(mask, value)[source];
}

template <typename T, typename Combine>
T reduce_lanes(unsigned mask, T value, Combine combine) {
  const Gathered<T> all(mask, value);
  return all.fold(__builtin_ctz(all.present), warpSize, combine);
}

}  // namespace simulated_gpu

inline int __syncthreads_count(int vote) {
  return simulated_gpu::driver->meet_block(vote);
}
inline void __syncthreads() { __syncthreads_count(0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
inline void __threadfence() { simulated_gpu::driver->fence(); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) {}
[[noreturn]] inline void __trap() {
  simulated_gpu::driver->fail("trap", "A kernel calls __trap().");
  abort();
}

inline unsigned __activemask() { return simulated_gpu::driver->active_lanes(); }
inline void __syncwarp(unsigned mask = ~0u) {
  simulated_gpu::Gathered<int>(mask, 0);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return simulated_gpu::Gathered<int>(mask, vote).lanes_where([](int each) {
    return each != 0;
  });
}
inline int __any_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, vote) != 0;
}
inline int __all_sync(unsigned mask, int vote) {
  return !__any_sync(mask, !vote);
}
template <typename T>
unsigned __match_any_sync(unsigned mask, T value) {
  const uint64_t bits = simulated_gpu::as<uint64_t>(value);
  return simulated_gpu::Gathered<uint64_t>(mask, bits)
      .lanes_where([=](uint64_t each) { return each == bits; });
}
template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int* are_equal) {
  *are_equal = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *are_equal ? mask : 0;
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

#define TFOP_REDUCE(name, result)                                        \
  template <typename T>                                                  \
  T name(unsigned mask, T value) {                                       \
    static_assert(std::is_integral_v<T> && sizeof(T) == 4);              \
    return simulated_gpu::reduce_lanes(mask, value,                      \
                                       [](T a, T b) { return result; }); \
  }
TFOP_REDUCE(__reduce_add_sync, unsigned(a) + b)
TFOP_REDUCE(__reduce_min_sync, min(a, b))
TFOP_REDUCE(__reduce_max_sync, max(a, b))
TFOP_REDUCE(__reduce_and_sync, (a & b))
TFOP_REDUCE(__reduce_or_sync, a | b)
TFOP_REDUCE(__reduce_xor_sync, a ^ b)
#undef TFOP_REDUCE

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_THREADS_H_
