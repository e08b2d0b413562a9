// CUB's reductions and scans for a warp. A result that CUB leaves undefined is
// NaN or -1 here.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_WARP_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_WARP_H_

#pragma GCC system_header

#include "tfop_simulated/cub_basics.h"

namespace simulated_gpu {

// A LogicalWarp holds the values of the kLanes lanes that work together.
template <typename T, int kLanes>
struct LogicalWarp {
  explicit LogicalWarp(const T& value)
      : all(~0u >> (warpSize - kLanes) << first, value) {}

  template <typename Combine>
  T fold(int count, Combine combine) const {
    return count ? all.fold(first, first + min(count, kLanes), combine)
                 : undefined<T>();
  }

  const int first = lane() / kLanes * kLanes, rank = lane() - first;
  const Gathered<T> all;
};

}  // namespace simulated_gpu

namespace cub {

template <typename T, int kLanes = warpSize, int = 0>
class WarpReduce {
 public:
  struct TempStorage {};

  explicit WarpReduce(TempStorage&) {}

  template <typename Combine>
  T Reduce(T input, Combine combine, int valid = kLanes) {
    const simulated_gpu::LogicalWarp<T, kLanes> warp(input);
    return warp.fold(warp.rank ? 0 : valid, combine);
  }
  T Sum(T input, int valid = kLanes) {
    return Reduce(input, cub::Sum(), valid);
  }
};

template <typename T, int kLanes = warpSize, int = 0>
class WarpScan {
  using Warp = simulated_gpu::LogicalWarp<T, kLanes>;

 public:
  struct TempStorage {};

  explicit WarpScan(TempStorage&) {}

  template <typename Combine>
  void InclusiveScan(T input, T& output, Combine combine, T& total) {
    const Warp warp(input);
    output = warp.fold(warp.rank + 1, combine);
    total = warp.fold(kLanes, combine);
  }
  template <typename Combine>
  void ExclusiveScan(T input, T& output, T initial, Combine combine, T& total) {
    const Warp warp(input);
    output = warp.rank ? T(combine(initial, warp.fold(warp.rank, combine)))
                       : initial;
    total = warp.fold(kLanes, combine);
  }

  template <typename Combine>
  void InclusiveScan(T input, T& output, Combine combine) {
    InclusiveScan(input, output, combine, input);
  }
  template <typename Combine>
  void ExclusiveScan(T input, T& output, T initial, Combine combine) {
    ExclusiveScan(input, output, initial, combine, input);
  }
  template <typename... Total>
  void InclusiveSum(T input, T& output, Total&... total) {
    InclusiveScan(input, output, Sum(), total...);
  }
  template <typename... Total>
  void ExclusiveSum(T input, T& output, Total&... total) {
    ExclusiveScan(input, output, T(), Sum(), total...);
  }
  T Broadcast(T input, unsigned lane) {
    const Warp warp(input);
    return warp.all[warp.first + lane];
  }
};

}  // namespace cub

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_WARP_H_
