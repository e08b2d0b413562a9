// CUB's classes for a block. As CUB's do, they work in their TempStorage, so to
// reuse it with no __syncthreads() is a race. A result that CUB leaves
// undefined is NaN or -1 here.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_BLOCK_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_BLOCK_H_

#pragma GCC system_header

#include "tfop_simulated/cub_warp.h"

namespace simulated_gpu {

// Shared memory cannot hold a class that has a constructor.
template <typename T, int kCount>
struct RawArray {
  TFOP_INLINE T& operator[](int index) {
    return reinterpret_cast<T*>(bytes)[index];
  }

  alignas(T) char bytes[kCount * sizeof(T)];
};

// Each class of CUB that derives from this takes its storage, or has its own.
template <typename Storage, int kThreads>
class BlockCollective {
 public:
  using TempStorage = Storage;

  BlockCollective() : BlockCollective(own_storage()) {}
  explicit BlockCollective(Storage& storage) : storage_(storage) {
    if (blockDim.x * blockDim.y * blockDim.z == kThreads) return;
    char message[100];
    snprintf(message, sizeof message,
             "A class of CUB for %d threads is in a block of %u.", kThreads,
             blockDim.x * blockDim.y * blockDim.z);
    driver->fail("wrong block size", message);
  }

 protected:
  Storage& storage_;
  const int rank_ = rank_in_block();

 private:
  static Storage& own_storage() {
    __shared__ Storage storage;
    return storage;
  }
};

template <typename T, int kThreads>
using WarpTotals = RawArray<T, (kThreads + warpSize - 1) / warpSize>;

}  // namespace simulated_gpu

namespace cub {

// The choice of an algorithm changes no result, but for the striped ones.
// clang-format off
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };
enum BlockLoadAlgorithm { BLOCK_LOAD_DIRECT, BLOCK_LOAD_STRIPED, BLOCK_LOAD_VECTORIZE, BLOCK_LOAD_TRANSPOSE, BLOCK_LOAD_WARP_TRANSPOSE };
enum BlockStoreAlgorithm { BLOCK_STORE_DIRECT, BLOCK_STORE_STRIPED, BLOCK_STORE_VECTORIZE, BLOCK_STORE_TRANSPOSE, BLOCK_STORE_WARP_TRANSPOSE };
// clang-format on

template <typename T, int kX,
          BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1,
          int kZ = 1>
class BlockReduce
    : public simulated_gpu::BlockCollective<
          simulated_gpu::WarpTotals<T, kX * kY * kZ>, kX * kY * kZ> {
  static constexpr int kThreads = kX * kY * kZ;

 public:
  using BlockReduce::BlockCollective::BlockCollective;

  template <typename Combine>
  TFOP_INLINE T Reduce(T input, Combine combine, int valid = kThreads) {
    const int rank = this->rank_;
    const simulated_gpu::LogicalWarp<T, warpSize> warp(input);
    if (warp.rank == 0 && rank < valid) {
      this->storage_[rank / warpSize] = warp.fold(valid - rank, combine);
    }
    __syncthreads();
    if (rank) return simulated_gpu::undefined<T>();
    T total = this->storage_[0];
    for (int i = 1; i * warpSize < min(valid, kThreads); ++i) {
      total = combine(total, T(this->storage_[i]));
    }
    return total;
  }
  template <int kItems, typename Combine>
  TFOP_INLINE T Reduce(T (&inputs)[kItems], Combine combine) {
    T own = inputs[0];
    for (int i = 1; i < kItems; ++i) own = combine(own, inputs[i]);
    return Reduce(own, combine);
  }
  TFOP_INLINE T Sum(T input, int valid = kThreads) {
    return Reduce(input, cub::Sum(), valid);
  }
  template <int kItems>
  TFOP_INLINE T Sum(T (&inputs)[kItems]) {
    return Reduce(inputs, cub::Sum());
  }
};

// Each scan takes one item or an array of them. Last, it may take a variable
// for the block's total, or a function that turns that total into a prefix.
template <typename T, int kX, BlockScanAlgorithm = BLOCK_SCAN_RAKING,
          int kY = 1, int kZ = 1>
class BlockScan
    : public simulated_gpu::BlockCollective<
          simulated_gpu::WarpTotals<T, kX * kY * kZ + warpSize>, kX * kY * kZ> {
  static constexpr int kWarps = (kX * kY * kZ + warpSize - 1) / warpSize;
  template <typename F>
  using IfCombines = std::enable_if_t<std::is_invocable_v<F, T, T>>;

 public:
  using BlockScan::BlockCollective::BlockCollective;

  template <typename In, typename Out, typename Combine, typename... Last>
  TFOP_INLINE void InclusiveScan(const In& input, Out& output, Combine combine,
                                 Last&... last) {
    scan(input, output, true, nullptr, combine, last...);
  }
  template <typename In, typename Out, typename Combine, typename... Total,
            typename = IfCombines<Combine>>
  TFOP_INLINE void ExclusiveScan(const In& input, Out& output, T initial,
                                 Combine combine, Total&... total) {
    scan(input, output, false, &initial, combine, total...);
  }
  template <typename In, typename Out, typename Combine, typename Prefix,
            typename = IfCombines<Combine>>
  TFOP_INLINE void ExclusiveScan(const In& input, Out& output, Combine combine,
                                 Prefix& prefix) {
    scan(input, output, false, nullptr, combine, prefix);
  }
  template <typename In, typename Out, typename... Last>
  TFOP_INLINE void InclusiveSum(const In& input, Out& output, Last&... last) {
    scan(input, output, true, nullptr, Sum(), last...);
  }
  template <typename In, typename Out, typename... Last>
  TFOP_INLINE void ExclusiveSum(const In& input, Out& output, Last&... last) {
    const T zero = T();
    scan(input, output, false, &zero, Sum(), last...);
  }

 private:
  // A Running total starts out empty, as a scan may have no initial value.
  template <typename Combine>
  struct Running {
    void add(T item) {
      value = is_set ? T(combine(value, item)) : item, is_set = true;
    }

    Combine& combine;
    T value = simulated_gpu::undefined<T>();
    bool is_set = false;
  };

  template <typename In, typename Out, typename Combine, typename... Last>
  TFOP_INLINE void scan(const In& input, Out& output, bool is_inclusive,
                        const T* initial, Combine combine, Last&... last) {
    constexpr int kItems = sizeof(Out) / sizeof(T);
    T items[kItems];
    Running<Combine> own{combine}, total{combine}, before{combine};
    for (int i = 0; i < kItems; ++i) {
      if constexpr (std::is_array_v<In>) {
        own.add(items[i] = input[i]);
      } else {
        own.add(items[i] = input);
      }
    }
    const simulated_gpu::LogicalWarp<T, warpSize> warp(own.value);
    const int own_warp = this->rank_ / warpSize;
    if (!warp.rank) this->storage_[own_warp] = warp.fold(warpSize, combine);
    __syncthreads();
    for (int i = 0; i < kWarps; ++i) total.add(this->storage_[i]);
    if (initial) before.add(*initial);
    (finish(total.value, before, last), ...);
    for (int i = 0; i < own_warp; ++i) before.add(this->storage_[i]);
    if (warp.rank) before.add(warp.fold(warp.rank, combine));
    for (int i = 0; i < kItems; ++i) {
      const T exclusive = before.value;
      before.add(items[i]);
      reinterpret_cast<T*>(&output)[i] =
          is_inclusive ? before.value : exclusive;
    }
  }

  template <typename Before>
  TFOP_INLINE void finish(const T& total, Before&, T& result) {
    result = total;
  }
  // The first warp calls the function, and its first lane's answer counts.
  template <typename Before, typename Prefix>
  TFOP_INLINE void finish(const T& total, Before& before, Prefix& prefix) {
    if (this->rank_ < warpSize) {
      const T answer = prefix(total);
      if (this->rank_ == 0) this->storage_[kWarps] = answer;
    }
    __syncthreads();
    before.value = this->storage_[kWarps], before.is_set = true;
  }
};

template <typename Key, int kX, int kItems, typename Value = NullType,
          int kRadixBits = 4>
class BlockRadixSort
    : public simulated_gpu::BlockCollective<
          simulated_gpu::RawArray<
              std::conditional_t<(sizeof(Value) > sizeof(Key)), Value, Key>,
              kX * kItems>,
          kX> {
 public:
  using BlockRadixSort::BlockCollective::BlockCollective;

#define TFOP_SORT(name, is_descending, is_striped)                          \
  TFOP_INLINE void name(Key(&keys)[kItems], int begin_bit = 0,              \
                        int end_bit = 8 * sizeof(Key)) {                    \
    sort(is_descending, is_striped, begin_bit, end_bit, keys);              \
  }                                                                         \
  TFOP_INLINE void name(Key(&keys)[kItems], Value(&values)[kItems],         \
                        int begin_bit = 0, int end_bit = 8 * sizeof(Key)) { \
    sort(is_descending, is_striped, begin_bit, end_bit, keys, values);      \
  }
  TFOP_SORT(Sort, false, false)
  TFOP_SORT(SortDescending, true, false)
  TFOP_SORT(SortBlockedToStriped, false, true)
  TFOP_SORT(SortDescendingBlockedToStriped, true, true)
#undef TFOP_SORT

 private:
  template <typename... Values>
  TFOP_INLINE void sort(bool is_descending, bool is_striped, int begin_bit,
                        int end_bit, Key (&keys)[kItems], Values&... values) {
    const int first = this->rank_ * kItems;
    Key* const all = reinterpret_cast<Key*>(&this->storage_);
    uint64_t own[kItems];
    for (int i = 0; i < kItems; ++i) {
      all[first + i] = keys[i];
      own[i] =
          simulated_gpu::radix_bits(keys[i], is_descending, begin_bit, end_bit);
    }
    __syncthreads();
    int places[kItems] = {};
    for (int at = 0; at < kX * kItems; ++at) {
      const uint64_t other =
          simulated_gpu::radix_bits(all[at], is_descending, begin_bit, end_bit);
      for (int i = 0; i < kItems; ++i) {
        places[i] += other < own[i] || (other == own[i] && at < first + i);
      }
    }
    move(keys, places, is_striped);
    (move(values, places, is_striped), ...);
  }

  template <typename T>
  TFOP_INLINE void move(T (&items)[kItems], const int* places,
                        bool is_striped) {
    T* const all = reinterpret_cast<T*>(&this->storage_);
    __syncthreads();
    for (int i = 0; i < kItems; ++i) all[places[i]] = items[i];
    __syncthreads();
    for (int i = 0; i < kItems; ++i) {
      items[i] =
          all[is_striped ? i * kX + this->rank_ : this->rank_ * kItems + i];
    }
  }
};

template <typename T, int kX, int kItems,
          BlockLoadAlgorithm kAlgorithm = BLOCK_LOAD_DIRECT>
struct BlockLoad : simulated_gpu::BlockCollective<NullType, kX> {
  using BlockLoad::BlockCollective::BlockCollective;

  template <typename Iterator, typename... Default>
  TFOP_INLINE void Load(Iterator from, T (&items)[kItems],
                        int valid = kX * kItems, Default... otherwise) {
    for (int i = 0; i < kItems; ++i) {
      const int at = kAlgorithm == BLOCK_LOAD_STRIPED
                         ? i * kX + this->rank_
                         : this->rank_ * kItems + i;
      ((items[i] = otherwise), ...);
      if (at < valid) items[i] = from[at];
    }
  }
};

template <typename T, int kX, int kItems,
          BlockStoreAlgorithm kAlgorithm = BLOCK_STORE_DIRECT>
struct BlockStore : simulated_gpu::BlockCollective<NullType, kX> {
  using BlockStore::BlockCollective::BlockCollective;

  template <typename Iterator>
  TFOP_INLINE void Store(Iterator to, T (&items)[kItems],
                         int valid = kX * kItems) {
    for (int i = 0; i < kItems; ++i) {
      const int at = kAlgorithm == BLOCK_STORE_STRIPED
                         ? i * kX + this->rank_
                         : this->rank_ * kItems + i;
      if (at < valid) to[at] = items[i];
    }
  }
};

}  // namespace cub

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_BLOCK_H_
