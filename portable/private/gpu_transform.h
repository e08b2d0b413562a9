// GpuContext::transform and its kernels. Each thread makes 16 bytes at a time.

#ifndef PORTABLE_PRIVATE_GPU_TRANSFORM_H_
#define PORTABLE_PRIVATE_GPU_TRANSFORM_H_

#include <algorithm>

#include "portable/gpu_context.h"
#include "portable/gpu_indexing.h"

namespace portable {
namespace internal::cuda {

template <int kWidth, typename Out, typename Function, typename... In>
__device__ Pack<Out, kWidth> apply_to_packs(const Function& function,
                                            const Pack<In, kWidth>... in) {
  Pack<Out, kWidth> out;
  for (int i = 0; i < kWidth; ++i) out[i] = function(in[i]...);
  return out;
}

template <int kWidth, typename Out, typename Function, typename... In>
__global__ void transform_packs(Function function, int64_t size, Out* out,
                                const In*... in) {
  const int64_t packs = size / kWidth;
  for (const int64_t i : grid_range(packs)) {
    as_packs<kWidth>(out)[i] =
        apply_to_packs<kWidth, Out>(function, as_packs<kWidth>(in)[i]...);
  }
  const int64_t last = packs * kWidth + *grid_range(0);
  if (last < size) out[last] = function(in[last]...);
}

// A Broadcast is an input, as the output's positions see it.
template <typename T, int kWidth>
class Broadcast {
 public:
  Broadcast(const T* data, const Strides& strides)
      : data_(data), divisions_(strides.axes - 1) {
    for (int axis = 0; axis < divisions_; ++axis) {
      sizes_[axis] = Divisor(strides.sizes[axis]);
      steps_[axis] = strides.steps[axis];
    }
    outer_step_ = strides.steps[divisions_];
    next_row_ =
        strides.steps[divisions_ ? 1 : 0] - sizes_[0].value() * steps_[0];
    const bool stays_in_a_row = !divisions_ || strides.sizes[0] % kWidth == 0;
    way_ = !stays_in_a_row             ? Way::kGather
           : strides.steps[0] == 0     ? Way::kRepeat
           : start_packs<kWidth>(data) ? Way::kLoad
                                       : Way::kGather;
  }

  __device__ const T& operator[](int64_t at) const {
    int64_t offset = 0;
    // A fixed count keeps the arrays among the kernel's arguments.
#pragma unroll
    for (int axis = 0; axis < kMostDivisions; ++axis) {
      if (axis == divisions_) break;
      const int64_t outer = at / sizes_[axis];
      offset += (at - outer * sizes_[axis].value()) * steps_[axis];
      at = outer;
    }
    return data_[offset + at * outer_step_];
  }

  __device__ Pack<T, kWidth> pack_from(int64_t at) const {
    const T* const first = &(*this)[at];
    if (way_ == Way::kLoad) return *as_packs<kWidth>(first);
    Pack<T, kWidth> pack;
    for (int i = 0; i < kWidth; ++i) pack[i] = *first;
    if (way_ == Way::kRepeat) return pack;
    if (divisions_ < 2 ||
        at / sizes_[0] % sizes_[1] + kWidth <= sizes_[1].value()) {
      // Only the inner two axes move, so steps take the place of divisions.
      const int64_t row_end = sizes_[0].value() - at % sizes_[0];
      const int width = std::min<int64_t>(sizes_[0].value(), kWidth);
      int left = std::min<int64_t>(row_end, kWidth);
      const T* element = first;
      for (int i = 1; i < kWidth; ++i) {
        element += steps_[0];
        if (--left == 0) left = width, element += next_row_;
        pack[i] = *element;
      }
      return pack;
    }
    // Shifting needs no index that varies, so the pack stays in registers.
#pragma unroll 1
    for (int next = 1; next < kWidth; ++next) {
      for (int i = 1; i < kWidth; ++i) pack[i - 1] = pack[i];
      pack[kWidth - 1] = (*this)[at + next];
    }
    return pack;
  }

 private:
  static constexpr int kMostDivisions = Strides::kMostAxes - 1;
  enum class Way { kLoad, kRepeat, kGather };

  const T* data_;
  int divisions_;
  Way way_;
  int64_t outer_step_, next_row_, steps_[kMostDivisions] = {};
  Divisor sizes_[kMostDivisions];
};

// The output's packs end at `packed`, and single elements follow.
template <int kWidth, typename Out, typename Function, typename... In>
__global__ void transform_broadcasts(Function function, int64_t packed,
                                     int64_t size, Out* out,
                                     Broadcast<In, kWidth>... in) {
  for (const int64_t i : grid_range(uint64_t(packed) / kWidth)) {
    as_packs<kWidth>(out)[i] =
        apply_to_packs<kWidth, Out>(function, in.pack_from(i * kWidth)...);
  }
  for (const int64_t i : grid_range(size - packed)) {
    out[packed + i] = function(in[packed + i]...);
  }
}

}  // namespace internal::cuda

template <typename Out, typename Function, typename... In>
void GpuContext::transform(Output<Out> out, const Function& function,
                           View<In>... in) const {
  static_assert(std::is_class_v<Function>,
                "A GPU cannot call a function through the host's pointer to "
                "it. Give transform a struct that has an operator().");
  namespace cuda = internal::cuda;
  constexpr int kWidth = pack_width<Out, In...>();
  (internal::check_broadcasts(in.shape(), out.shape()), ...);
  const int64_t size = out.size();
  const Grid grid = grid_for((size + kWidth - 1) / kWidth);
  if (((in.size() == size) && ...) &&
      start_packs<kWidth>(out.data(), in.data()...)) {
    launch(cuda::transform_packs<kWidth, Out, Function,
                                 std::remove_const_t<In>...>,
           grid, function, size, out.data(), in.data()...);
  } else if (size > 0) {
    const int64_t packed =
        start_packs<kWidth>(out.data()) ? size - size % kWidth : 0;
    launch(cuda::transform_broadcasts<kWidth, Out, Function,
                                      std::remove_const_t<In>...>,
           grid, function, packed, size, out.data(),
           cuda::Broadcast<std::remove_const_t<In>, kWidth>(
               in.data(), cuda::strides_of(in.shape(), out.shape()))...);
  }
}

}  // namespace portable

#endif  // PORTABLE_PRIVATE_GPU_TRANSFORM_H_
