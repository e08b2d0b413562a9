// Lists of tensors in a kernel. GpuContext::launch makes one from an Inputs<T>
// or an Outputs<T>. portable/gpu.h includes this.

#ifndef PORTABLE_GPU_LISTS_H_
#define PORTABLE_GPU_LISTS_H_

#include "portable/gpu_context.h"
#include "portable/lists.h"

namespace portable {
namespace internal::cuda {

template <typename Item>
class GpuList {
 public:
  GpuList(const Item* items, int size) : items_(items), size_(size) {}

  __device__ int size() const { return size_; }
  __device__ const Item* begin() const { return items_; }
  __device__ const Item* end() const { return items_ + size_; }
  // The index is not checked.
  __device__ const Item& operator[](int index) const { return items_[index]; }

 private:
  const Item* items_;
  int size_;
};

// A copy from the CPU's memory may wait for the stream. A kernel's arguments
// never do, so the views travel as those.
struct Words {
  static constexpr int kCount = 480;
  uint64_t values[kCount];
};

template <typename = void>
__global__ void store_words(Words words, uint64_t* to) {
  to[threadIdx.x] = words.values[threadIdx.x];
}

// Holds a list's views in scratch memory, until its kernel is queued.
template <typename Item>
class StagedList {
 public:
  StagedList(const GpuContext& gpu, const ListOf<Item>& list)
      : items_(gpu.scratch<Item>(list.size())) {
    constexpr int kWords = sizeof(Item) / 8, kItems = Words::kCount / kWords;
    for (int first = 0; first < list.size(); first += kItems) {
      Words words = {};
      int count = 0;
      for (; count < kItems && first + count < list.size(); ++count) {
        const Item item = list[first + count];
        std::memcpy(words.values + count * kWords, &item, sizeof item);
      }
      gpu.launch(store_words<>, {1, count * kWords}, words,
                 reinterpret_cast<uint64_t*>(items_.data() + first));
    }
  }

  operator GpuList<Item>() const { return {items_.data(), int(items_.size())}; }

 private:
  Scratch<Item> items_;
};

// Turns an argument of a launch into what its kernel can take.
template <typename T>
const T& staged(const GpuContext&, const T& argument) {
  return argument;
}
template <typename T>
StagedList<Input<T>> staged(const GpuContext& gpu, const Inputs<T>& list) {
  return {gpu, list};
}
template <typename T>
StagedList<Output<T>> staged(const GpuContext& gpu, const Outputs<T>& list) {
  return {gpu, list};
}

}  // namespace internal::cuda

template <typename T>
using GpuInputs = internal::cuda::GpuList<Input<T>>;
template <typename T>
using GpuOutputs = internal::cuda::GpuList<Output<T>>;

}  // namespace portable

#endif  // PORTABLE_GPU_LISTS_H_
