// CUB's operators, iterators and small types.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_BASICS_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_BASICS_H_

#pragma GCC system_header

#include <iterator>
#include <limits>

#include "cuda_bf16.h"
#include "cuda_fp16.h"

#define CUB_VERSION 200802
#define CubDebug(error) (error)

namespace cub {

struct NullType {};

template <typename K, typename V>
struct KeyValuePair {
  using Key = K;
  using Value = V;

  KeyValuePair() = default;
  KeyValuePair(const K& key, const V& value) : key(key), value(value) {}

  K key;
  V value;
};

template <typename T>
struct DoubleBuffer {
  DoubleBuffer(T* current = nullptr, T* alternate = nullptr)
      : d_buffers{current, alternate} {}
  T* Current() { return d_buffers[selector]; }
  T* Alternate() { return d_buffers[selector ^ 1]; }

  T* d_buffers[2];
  int selector = 0;
};

// clang-format off
#define TFOP_FUNCTOR(name, result) \
  struct name { template <typename A, typename B> auto operator()(const A& a, const B& b) const { return result; } };
TFOP_FUNCTOR(Sum, a + b)
TFOP_FUNCTOR(Difference, a - b)
TFOP_FUNCTOR(Max, b > a ? b : a)
TFOP_FUNCTOR(Min, b < a ? b : a)
TFOP_FUNCTOR(Equality, a == b)
TFOP_FUNCTOR(Inequality, a != b)
TFOP_FUNCTOR(ArgMax, b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a)
TFOP_FUNCTOR(ArgMin, b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a)
#undef TFOP_FUNCTOR
// clang-format on

}  // namespace cub

namespace simulated_gpu {

template <typename Iterator>
using ValueOf =
    std::remove_cv_t<typename std::iterator_traits<Iterator>::value_type>;

// The iterator's class defines only `at(position)`.
template <typename Derived, typename Value>
struct ComputedIterator {
  using value_type = Value;
  using reference = Value;
  using pointer = Value*;
  using difference_type = ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  Value operator[](ptrdiff_t index) const { return self().at(offset + index); }
  Value operator*() const { return (*this)[0]; }
  Derived operator+(ptrdiff_t by) const {
    Derived moved = self();
    return moved.offset += by, moved;
  }
  const Derived& self() const { return static_cast<const Derived&>(*this); }

  ptrdiff_t offset = 0;
};

// Returns bits whose order as an integer is the key's. -0 ranks with 0.
template <typename Key>
uint64_t radix_bits(const Key& key, bool is_descending, int begin_bit,
                    int end_bit) {
  constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(Key) - 1);
  uint64_t bits = as<uint64_t>(key);
  if constexpr (!std::is_integral_v<Key>) {
    bits = bits > kSign ? ~bits : bits | kSign;
  } else if constexpr (std::is_signed_v<Key>) {
    bits ^= kSign;
  }
  if (begin_bit >= end_bit) return 0;
  return (is_descending ? ~bits : bits) << (64 - end_bit) >>
         (64 - end_bit + begin_bit);
}

}  // namespace simulated_gpu

namespace cub {

template <typename Value, typename Offset = ptrdiff_t>
struct CountingInputIterator
    : simulated_gpu::ComputedIterator<CountingInputIterator<Value, Offset>,
                                      Value> {
  CountingInputIterator(Value first) : first(first) {}
  Value at(ptrdiff_t position) const { return first + position; }

  Value first;
};

template <typename Value, typename Offset = ptrdiff_t>
struct ConstantInputIterator
    : simulated_gpu::ComputedIterator<ConstantInputIterator<Value, Offset>,
                                      Value> {
  ConstantInputIterator(Value value) : value(value) {}
  Value at(ptrdiff_t) const { return value; }

  Value value;
};

template <typename Value, typename Function, typename Iterator,
          typename Offset = ptrdiff_t>
struct TransformInputIterator
    : simulated_gpu::ComputedIterator<
          TransformInputIterator<Value, Function, Iterator, Offset>, Value> {
  TransformInputIterator(Iterator input, Function function)
      : input(input), function(function) {}
  Value at(ptrdiff_t position) const { return function(input[position]); }

  Iterator input;
  Function function;
};

}  // namespace cub

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_CUB_BASICS_H_
