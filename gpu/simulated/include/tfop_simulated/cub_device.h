// CUB's algorithms for the whole device. Each is a kernel of one thread, so its
// stream and its accesses are checked as any kernel's are.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_DEVICE_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_DEVICE_H_

#pragma GCC system_header

#include "tfop_simulated/cub_basics.h"

namespace simulated_gpu {

template <typename Work>
__global__ void cub_kernel(char* storage, size_t bytes, Work work) {
  storage[0] = storage[bytes - 1] = 0;  // All of it must be device memory.
  work(storage);
}

// With no storage, this only says how much it needs. `work` gets the storage.
template <typename Work>
cudaError_t run_cub(void* storage, size_t& bytes, size_t needed,
                    cudaStream_t stream, Work work) {
  constexpr size_t kAlignment = 256;
  needed += kAlignment;
  if (!storage) return bytes = needed, cudaSuccess;
  if (bytes < needed) return cudaErrorInvalidValue;
  const auto aligned = [=](char* start) {
    work(start + -uintptr_t(start) % kAlignment);
  };
  launch({1, 1, 0, stream}, cub_kernel<decltype(aligned)>,
         static_cast<char*>(storage), needed, aligned);
  return cudaPeekAtLastError();  // CUB too returns an earlier launch's error.
}

template <typename T>
T extreme(bool is_highest) {
  if constexpr (std::is_arithmetic_v<T>) {
    using Limits = std::numeric_limits<T>;
    return is_highest ? Limits::max() : Limits::lowest();
  } else {
    const uint16_t infinity = as<uint16_t>(T(INFINITY));
    return as<T>(uint16_t((is_highest ? 0 : 0x8000) | (infinity - 1)));
  }
}

template <typename In, typename Combine, typename T>
auto fold_range(In in, int64_t begin, int64_t end, Combine combine, T initial) {
  std::decay_t<decltype(combine(initial, in[0]))> total = initial;
  for (int64_t i = begin; i < end; ++i) total = combine(total, in[i]);
  return total;
}

template <typename In, typename Out, typename Combine>
cudaError_t find_extreme(void* storage, size_t& bytes, In in, Out out,
                         int count, cudaStream_t stream, Combine combine,
                         bool is_highest) {
  return run_cub(storage, bytes, 0, stream, [=](char*) {
    using Pair = cub::KeyValuePair<int, ValueOf<In>>;
    Pair best =
        count ? Pair(0, in[0]) : Pair(1, extreme<ValueOf<In>>(!is_highest));
    for (int i = 1; i < count; ++i) best = combine(best, Pair(i, in[i]));
    out[0] = {best.key, best.value};
  });
}

template <typename Key, typename Value>
struct Sorting {
  struct Item {
    uint64_t bits;
    Key key;
    Value value;
  };

  // Sorts by one byte of the keys after another, which keeps equal keys in
  // their order.
  void operator()(char* storage, int64_t begin, int64_t end) const {
    const int64_t count = end - begin;
    if (count <= 0) return;
    Item *from = reinterpret_cast<Item*>(storage), *to = from + count;
    for (int64_t i = 0; i < count; ++i) {
      const Key key = keys_in[begin + i];
      from[i] = {radix_bits(key, is_descending, begin_bit, end_bit), key,
                 values_in ? values_in[begin + i] : Value()};
    }
    for (int shift = 0; shift < end_bit - begin_bit; shift += 8) {
      int64_t starts[257] = {};
      for (int64_t i = 0; i < count; ++i)
        ++starts[(from[i].bits >> shift & 255) + 1];
      for (int digit = 0; digit < 256; ++digit)
        starts[digit + 1] += starts[digit];
      for (int64_t i = 0; i < count; ++i)
        to[starts[from[i].bits >> shift & 255]++] = from[i];
      std::swap(from, to);
    }
    for (int64_t i = 0; i < count; ++i) {
      keys_out[begin + i] = from[i].key;
      if (values_in) values_out[begin + i] = from[i].value;
    }
  }

  template <typename Begins, typename Ends>
  cudaError_t run(void* storage, size_t& bytes, int64_t count, int segments,
                  Begins begins, Ends ends, cudaStream_t stream) const {
    if (driver && storage && count && keys_in == keys_out) {
      driver->fail("not supported", "CUB cannot sort in place.");
    }
    return run_cub(storage, bytes, 2 * count * sizeof(Item), stream,
                   [=, sort = *this](char* room) {
                     for (int i = 0; i < segments; ++i)
                       sort(room, begins[i], ends[i]);
                   });
  }

  const Key* keys_in;
  Key* keys_out;
  const Value* values_in;
  Value* values_out;
  bool is_descending;
  int begin_bit, end_bit;
};

// Calls sort(current, alternate), and then makes the alternate the current one.
template <typename T, typename Sort>
cudaError_t flipping(void* storage, cub::DoubleBuffer<T>& buffer, Sort sort) {
  const cudaError_t error = sort(buffer.Current(), buffer.Alternate());
  buffer.selector ^= storage && !error;
  return error;
}

}  // namespace simulated_gpu

namespace cub {

// clang-format off
#define TFOP_STORAGE void* storage, size_t& bytes
#define TFOP_STREAM cudaStream_t stream = nullptr
#define TFOP_RUN(...) return simulated_gpu::run_cub(storage, bytes, 0, stream, [=](char*) { __VA_ARGS__; })
#define TFOP_SEGMENTS int segments, Begins begins, Ends ends

struct DeviceReduce {
  template <typename In, typename Out, typename Combine, typename T>
  static cudaError_t Reduce(TFOP_STORAGE, In in, Out out, int64_t count, Combine combine, T initial, TFOP_STREAM) {
    TFOP_RUN(out[0] = simulated_gpu::fold_range(in, 0, count, combine, initial));
  }
  template <typename In, typename Out>
  static cudaError_t Sum(TFOP_STORAGE, In in, Out out, int64_t count, TFOP_STREAM) {
    return Reduce(storage, bytes, in, out, count, cub::Sum(), simulated_gpu::ValueOf<Out>(), stream);
  }
  template <typename In, typename Out>
  static cudaError_t Min(TFOP_STORAGE, In in, Out out, int64_t count, TFOP_STREAM) {
    return Reduce(storage, bytes, in, out, count, cub::Min(), simulated_gpu::extreme<simulated_gpu::ValueOf<In>>(true), stream);
  }
  template <typename In, typename Out>
  static cudaError_t Max(TFOP_STORAGE, In in, Out out, int64_t count, TFOP_STREAM) {
    return Reduce(storage, bytes, in, out, count, cub::Max(), simulated_gpu::extreme<simulated_gpu::ValueOf<In>>(false), stream);
  }
  template <typename In, typename Out>
  static cudaError_t ArgMin(TFOP_STORAGE, In in, Out out, int count, TFOP_STREAM) {
    return simulated_gpu::find_extreme(storage, bytes, in, out, count, stream, cub::ArgMin(), false);
  }
  template <typename In, typename Out>
  static cudaError_t ArgMax(TFOP_STORAGE, In in, Out out, int count, TFOP_STREAM) {
    return simulated_gpu::find_extreme(storage, bytes, in, out, count, stream, cub::ArgMax(), true);
  }
};

struct DeviceSegmentedReduce {
  template <typename In, typename Out, typename Begins, typename Ends, typename Combine, typename T>
  static cudaError_t Reduce(TFOP_STORAGE, In in, Out out, TFOP_SEGMENTS, Combine combine, T initial, TFOP_STREAM) {
    TFOP_RUN(for (int i = 0; i < segments; ++i) out[i] = simulated_gpu::fold_range(in, begins[i], ends[i], combine, initial));
  }
  template <typename In, typename Out, typename Begins, typename Ends>
  static cudaError_t Sum(TFOP_STORAGE, In in, Out out, TFOP_SEGMENTS, TFOP_STREAM) {
    return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Sum(), simulated_gpu::ValueOf<Out>(), stream);
  }
  template <typename In, typename Out, typename Begins, typename Ends>
  static cudaError_t Min(TFOP_STORAGE, In in, Out out, TFOP_SEGMENTS, TFOP_STREAM) {
    return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Min(), simulated_gpu::extreme<simulated_gpu::ValueOf<In>>(true), stream);
  }
  template <typename In, typename Out, typename Begins, typename Ends>
  static cudaError_t Max(TFOP_STORAGE, In in, Out out, TFOP_SEGMENTS, TFOP_STREAM) {
    return Reduce(storage, bytes, in, out, segments, begins, ends, cub::Max(), simulated_gpu::extreme<simulated_gpu::ValueOf<In>>(false), stream);
  }
};

struct DeviceScan {
  template <typename In, typename Out, typename Combine>
  static cudaError_t InclusiveScan(TFOP_STORAGE, In in, Out out, Combine combine, int64_t count, TFOP_STREAM) {
    TFOP_RUN(
      if (!count) return;
      std::decay_t<decltype(combine(in[0], in[0]))> total = in[0];
      out[0] = total;
      for (int64_t i = 1; i < count; ++i) out[i] = total = combine(total, in[i]));
  }
  template <typename In, typename Out, typename Combine, typename T>
  static cudaError_t ExclusiveScan(TFOP_STORAGE, In in, Out out, Combine combine, T initial, int64_t count, TFOP_STREAM) {
    TFOP_RUN(
      std::decay_t<decltype(combine(initial, in[0]))> total = initial;
      for (int64_t i = 0; i < count; ++i) out[i] = std::exchange(total, combine(total, in[i])));
  }
  template <typename In, typename Out>
  static cudaError_t InclusiveSum(TFOP_STORAGE, In in, Out out, int64_t count, TFOP_STREAM) {
    return InclusiveScan(storage, bytes, in, out, Sum(), count, stream);
  }
  template <typename In, typename Out>
  static cudaError_t ExclusiveSum(TFOP_STORAGE, In in, Out out, int64_t count, TFOP_STREAM) {
    return ExclusiveScan(storage, bytes, in, out, Sum(), simulated_gpu::ValueOf<In>(), count, stream);
  }
};

struct DeviceSelect {
#define TFOP_SELECT(is_kept) \
  TFOP_RUN(int64_t kept = 0; for (int64_t i = 0; i < count; ++i) { if (is_kept) out[kept++] = in[i]; } selected[0] = kept)
  template <typename In, typename Flags, typename Out, typename Count>
  static cudaError_t Flagged(TFOP_STORAGE, In in, Flags flags, Out out, Count selected, int64_t count, TFOP_STREAM) {
    TFOP_SELECT(flags[i]);
  }
  template <typename In, typename Out, typename Count, typename Test>
  static cudaError_t If(TFOP_STORAGE, In in, Out out, Count selected, int64_t count, Test test, TFOP_STREAM) {
    TFOP_SELECT(Test(test)(in[i]));
  }
  template <typename In, typename Out, typename Count>
  static cudaError_t Unique(TFOP_STORAGE, In in, Out out, Count selected, int64_t count, TFOP_STREAM) {
    TFOP_SELECT(i == 0 || !(in[i] == in[i - 1]));
  }
#undef TFOP_SELECT
};

// Each sort takes either an input and an output, or a DoubleBuffer.
#define TFOP_BITS int begin_bit = 0, int end_bit = 8 * sizeof(Key), TFOP_STREAM
#define TFOP_WITH_BUFFERS(keys_name, pairs_name) \
  template <typename Key, typename... Rest> \
  static cudaError_t keys_name(TFOP_STORAGE, DoubleBuffer<Key>& keys, Rest... rest) { \
    return simulated_gpu::flipping(storage, keys, [&](const Key* in, Key* out) { return keys_name(storage, bytes, in, out, rest...); }); \
  } \
  template <typename Key, typename Value, typename... Rest> \
  static cudaError_t pairs_name(TFOP_STORAGE, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values, Rest... rest) { \
    return simulated_gpu::flipping(storage, keys, [&](const Key* keys_in, Key* keys_out) { \
      return simulated_gpu::flipping(storage, values, [&](const Value* in, Value* out) { \
        return pairs_name(storage, bytes, keys_in, keys_out, in, out, rest...); \
      }); \
    }); \
  }
#define TFOP_SEGMENTED_SORTS(keys_name, pairs_name, is_descending) \
  template <typename Key, typename Value, typename Begins, typename Ends> \
  static cudaError_t pairs_name(TFOP_STORAGE, const Key* keys_in, Key* keys_out, const Value* in, Value* out, int64_t count, TFOP_SEGMENTS, TFOP_BITS) { \
    return simulated_gpu::Sorting<Key, Value>{keys_in, keys_out, in, out, is_descending, begin_bit, end_bit}.run(storage, bytes, count, segments, begins, ends, stream); \
  } \
  template <typename Key, typename Begins, typename Ends> \
  static cudaError_t keys_name(TFOP_STORAGE, const Key* in, Key* out, int64_t count, TFOP_SEGMENTS, TFOP_BITS) { \
    return pairs_name<Key, char>(storage, bytes, in, out, nullptr, nullptr, count, segments, begins, ends, begin_bit, end_bit, stream); \
  } \
  TFOP_WITH_BUFFERS(keys_name, pairs_name)
#define TFOP_SORTS(keys_name, pairs_name) \
  template <typename Key, typename Value> \
  static cudaError_t pairs_name(TFOP_STORAGE, const Key* keys_in, Key* keys_out, const Value* in, Value* out, int64_t count, TFOP_BITS) { \
    using Constant = ConstantInputIterator<int64_t>; \
    return DeviceSegmentedRadixSort::pairs_name(storage, bytes, keys_in, keys_out, in, out, count, 1, Constant(0), Constant(count), begin_bit, end_bit, stream); \
  } \
  template <typename Key> \
  static cudaError_t keys_name(TFOP_STORAGE, const Key* in, Key* out, int64_t count, TFOP_BITS) { \
    return pairs_name<Key, char>(storage, bytes, in, out, nullptr, nullptr, count, begin_bit, end_bit, stream); \
  } \
  TFOP_WITH_BUFFERS(keys_name, pairs_name)

struct DeviceSegmentedRadixSort {
  TFOP_SEGMENTED_SORTS(SortKeys, SortPairs, false)
  TFOP_SEGMENTED_SORTS(SortKeysDescending, SortPairsDescending, true)
};

struct DeviceRadixSort {
  TFOP_SORTS(SortKeys, SortPairs)
  TFOP_SORTS(SortKeysDescending, SortPairsDescending)
};
// clang-format on

#undef TFOP_STORAGE
#undef TFOP_STREAM
#undef TFOP_RUN
#undef TFOP_SEGMENTS
#undef TFOP_BITS
#undef TFOP_WITH_BUFFERS
#undef TFOP_SEGMENTED_SORTS
#undef TFOP_SORTS

}  // namespace cub

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_DEVICE_H_
