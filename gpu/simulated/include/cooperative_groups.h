// Stands in for CUDA's header of this name, and for its reductions and scans.
// One block runs at a time, so a grid_group has no sync().

#ifndef GPU_SIMULATED_INCLUDE_COOPERATIVE_GROUPS_H_
#define GPU_SIMULATED_INCLUDE_COOPERATIVE_GROUPS_H_

#pragma GCC system_header

namespace cooperative_groups {

// A thread_group is the whole block, or some lanes of one warp.
class thread_group {
 public:
  explicit thread_group(unsigned lanes = 0) : lanes_(lanes) {}

  void sync() const { lanes_ ? __syncwarp(lanes_) : __syncthreads(); }
  unsigned size() const {
    return lanes_ ? __popc(lanes_) : blockDim.x * blockDim.y * blockDim.z;
  }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const {
    return lanes_ ? rank_of(simulated_gpu::lane())
                  : simulated_gpu::rank_in_block();
  }

  unsigned lanes() const { return lanes_; }

 protected:
  unsigned rank_of(int lane) const {
    return __popc(lanes_ & ((1u << lane) - 1));
  }

  unsigned lanes_;
};

class thread_block : public thread_group {
 public:
  static void sync() { __syncthreads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

struct grid_group {
  static unsigned long long block_rank() {
    return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x +
           blockIdx.x;
  }
  static unsigned long long num_blocks() {
    return 1ull * gridDim.x * gridDim.y * gridDim.z;
  }
  static unsigned long long thread_rank() {
    return block_rank() * thread_block().size() + thread_block().thread_rank();
  }
  static unsigned long long size() {
    return num_blocks() * thread_block().size();
  }
  static unsigned long long num_threads() { return size(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
};

class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(unsigned lanes, unsigned rank = 0,
                           unsigned count = 1)
      : thread_group(lanes), meta_rank_(rank), meta_size_(count) {}

  unsigned meta_group_rank() const { return meta_rank_; }
  unsigned meta_group_size() const { return meta_size_; }

  template <typename T>
  T shfl(T value, unsigned rank) const {
    unsigned rest = lanes_;
    for (rank %= size(); rank; --rank) rest &= rest - 1;
    return simulated_gpu::shuffle(lanes_, value, __builtin_ctz(rest));
  }
  template <typename T>
  T shfl_up(T value, unsigned by) const {
    return shfl(value, thread_rank() - (by <= thread_rank() ? by : 0));
  }
  template <typename T>
  T shfl_down(T value, unsigned by) const {
    return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0));
  }
  template <typename T>
  T shfl_xor(T value, unsigned bits) const {
    return shfl(value, thread_rank() ^ bits);
  }

  int any(int vote) const { return __any_sync(lanes_, vote); }
  int all(int vote) const { return __all_sync(lanes_, vote); }
  unsigned ballot(int vote) const {
    return by_rank(__ballot_sync(lanes_, vote));
  }
  template <typename T>
  unsigned match_any(T value) const {
    return by_rank(__match_any_sync(lanes_, value));
  }

 private:
  unsigned by_rank(unsigned lanes) const {
    unsigned result = 0;
    for (; lanes; lanes &= lanes - 1) {
      result |= 1u << rank_of(__builtin_ctz(lanes));
    }
    return result;
  }

  unsigned meta_rank_, meta_size_;
};

inline coalesced_group tiled_partition(const thread_group& parent,
                                       unsigned size) {
  const unsigned tile = parent.thread_rank() / size;
  const unsigned count = (parent.size() + size - 1) / size;
  if (!parent.lanes()) {
    const unsigned lanes = ~0u >> (warpSize - size) << tile * size % warpSize;
    return coalesced_group(lanes, tile, count);
  }
  unsigned lanes = 0, rank = 0;
  for (unsigned rest = parent.lanes(); rest; rest &= rest - 1) {
    if (rank++ / size == tile) lanes |= rest & -rest;
  }
  return coalesced_group(lanes, tile, count);
}

template <unsigned kSize, typename Parent = void>
class thread_block_tile : public coalesced_group {
  static_assert(kSize <= warpSize && !(kSize & (kSize - 1)),
                "A simulated tile has 1, 2, 4, 8, 16 or 32 threads.");

 public:
  thread_block_tile(const coalesced_group& lanes) : coalesced_group(lanes) {}
  template <typename Other>
  thread_block_tile(const thread_block_tile<kSize, Other>& tile)
      : coalesced_group(tile) {}

  static constexpr unsigned size() { return kSize; }
  static constexpr unsigned num_threads() { return kSize; }
};

template <unsigned kSize, typename Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  return tiled_partition(parent, kSize);
}

template <typename Label>
coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  return coalesced_group(__match_any_sync(parent.lanes(), label));
}
inline coalesced_group binary_partition(const coalesced_group& parent,
                                        bool side) {
  return labeled_partition(parent, side);
}

inline thread_block this_thread_block() { return thread_block(); }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() {
  return tiled_partition<1>(this_thread_block());
}
inline coalesced_group coalesced_threads() {
  return coalesced_group(__activemask());
}
inline void sync(const thread_group& group) { group.sync(); }

#define TFOP_FUNCTOR(name, result)                  \
  template <typename T>                             \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
TFOP_FUNCTOR(plus, a + b)
TFOP_FUNCTOR(less, b < a ? b : a)
TFOP_FUNCTOR(greater, a < b ? b : a)
TFOP_FUNCTOR(bit_and, (a & b))
TFOP_FUNCTOR(bit_or, a | b)
TFOP_FUNCTOR(bit_xor, a ^ b)
#undef TFOP_FUNCTOR

template <typename T, typename Combine>
T reduce(const coalesced_group& group, T value, Combine combine) {
  return simulated_gpu::reduce_lanes(group.lanes(), value, combine);
}

template <typename T, typename Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  return simulated_gpu::Gathered<T>(group.lanes(), value)
      .fold(__builtin_ctz(group.lanes()), simulated_gpu::lane() + 1, combine);
}

template <typename T, typename Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? before : T();
}

}  // namespace cooperative_groups

#endif  // GPU_SIMULATED_INCLUDE_COOPERATIVE_GROUPS_H_
