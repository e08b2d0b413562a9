// Pooling and unpooling on a GPU. A thread makes 16 bytes of one pixel's
// channels, and its neighbours make the next ones, so their loads are merged.

#include "examples/segmentation_ops/cc/pooling.h"

#include "portable/gpu.h"

namespace segmentation {
namespace {

struct Place {
  int64_t batch, y, x, pack;
};

// Numbers the packs of a batch of images.
class Images {
 public:
  Images(const op::Shape& shape, int pack_width)
      : batch_(shape[0]),
        height_(shape[1]),
        width_(shape[2]),
        packs_(int64_t{shape[3]} / pack_width) {}

  PORTABLE_HOST_DEVICE int64_t size() const {
    return batch_ * height_.value() * width_.value() * packs_.value();
  }

  __device__ Place place_of(int64_t number) const {
    const int64_t pixel = number / packs_, row = pixel / width_;
    return {row / height_, row % height_, pixel % width_, number % packs_};
  }

  __device__ int64_t number_of(Place place) const {
    const int64_t row = place.batch * height_.value() + place.y;
    return (row * width_.value() + place.x) * packs_.value() + place.pack;
  }

 private:
  int64_t batch_;
  op::Divisor height_, width_, packs_;
};

// As on the CPU, the first of equal values wins, and NaN beats any number.
template <int kWidth, typename T>
__global__ void pool(const T* input, Images images, Axis ys, Axis xs,
                     Images windows, T* output, float* argmax) {
  for (const int64_t i : op::grid_range(windows.size())) {
    const Place window = windows.place_of(i);
    const int top = ys.first_inside(window.y), bottom = ys.end_inside(window.y);
    const int left = xs.first_inside(window.x), right = xs.end_inside(window.x);
    op::Pack<T, kWidth> best = {};
    op::Pack<float, kWidth> where = {};
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const auto pixel = op::as_packs<kWidth>(
            input)[images.number_of({window.batch, ys.start(window.y) + y,
                                     xs.start(window.x) + x, window.pack})];
        const float position = y * int(xs.filter) + x;
        for (int c = 0; c < kWidth; ++c) {
          const bool wins = (y == top && x == left) ||
                            (!(pixel[c] <= best[c]) && best[c] == best[c]);
          if (wins) best[c] = pixel[c], where[c] = position;
        }
      }
    }
    op::as_packs<kWidth>(output)[i] = best;
    op::as_packs<kWidth>(argmax)[i] = where;
  }
}

// An Axis, with the divisors that unpooling needs.
struct DividingAxis : Axis {
  explicit DividingAxis(const Axis& axis)
      : Axis(axis), by_stride(stride), by_filter(filter) {}

  op::Divisor by_stride, by_filter;
};

template <int kWidth>
__device__ void check_window(op::GpuFailure failure, const DividingAxis& ys,
                             const DividingAxis& xs, int64_t row,
                             int64_t column,
                             op::Pack<float, kWidth> positions) {
  const int top = ys.first_inside(row), bottom = ys.end_inside(row);
  const int left = xs.first_inside(column), right = xs.end_inside(column);
  const int count = int(ys.filter) * int(xs.filter);
  for (int c = 0; c < kWidth; ++c) {
    if (MaxUnpool::check_range(failure, positions[c], count) &&
        (bottom - top) * (right - left) < count) {
      const int y = int(positions[c]) / xs.by_filter;
      const int x = int(positions[c]) % xs.by_filter;
      MaxUnpool::check_inside(failure,
                              top <= y && y < bottom && left <= x && x < right);
    }
  }
}

// A pixel asks each window that holds it, so no atomics are needed, and sums
// have one order. A window's first pixel also checks it.
template <int kWidth, typename T>
__global__ void unpool(const T* input, const float* argmax, Images windows,
                       DividingAxis ys, DividingAxis xs, Images images,
                       T* output, op::GpuFailure failure) {
  for (const int64_t i : op::grid_range(images.size())) {
    const Place pixel = images.place_of(i);
    const int64_t bottom = ys.end_window(pixel.y, ys.by_stride);
    const int64_t left = xs.first_window(pixel.x, xs.by_stride);
    const int64_t right = xs.end_window(pixel.x, xs.by_stride);
    op::Pack<T, kWidth> sum = {};
    for (int64_t row = ys.first_window(pixel.y, ys.by_stride); row < bottom;
         ++row) {
      for (int64_t column = left; column < right; ++column) {
        const int64_t window =
            windows.number_of({pixel.batch, row, column, pixel.pack});
        const auto values = op::as_packs<kWidth>(input)[window];
        const auto positions = op::as_packs<kWidth>(argmax)[window];
        const int y = pixel.y - ys.start(row), x = pixel.x - xs.start(column);
        if ((y == 0 || pixel.y == 0) && (x == 0 || pixel.x == 0)) {
          check_window(failure, ys, xs, row, column, positions);
        }
        const float own = y * int(xs.filter) + x;
        for (int c = 0; c < kWidth; ++c) {
          if (floorf(positions[c]) == own) sum[c] += values[c];
        }
      }
    }
    op::as_packs<kWidth>(output)[i] = sum;
  }
}

// Returns the width of the packs that these tensors can be moved in.
template <typename T>
int width_for(op::Input<T> input, const float* argmax, op::Output<T> output) {
  constexpr int kWidth = op::pack_width<T>();
  const bool fits =
      input.dim(3) % kWidth == 0 &&
      op::start_packs<kWidth>(input.data(), argmax, output.data());
  return fits ? kWidth : 1;
}

}  // namespace

template <typename T>
void MaxPool::compute_gpu(op::GpuContext& gpu, op::Input<T> input,
                          op::Output<T> output,
                          op::Output<float> argmax) const {
  const Axis ys = along(0, input.shape(), output.shape(), filter_size[0]);
  const Axis xs = along(1, input.shape(), output.shape(), filter_size[1]);
  const int width = width_for(input, argmax.data(), output);
  const Images images(input.shape(), width), windows(output.shape(), width);
  gpu.launch(width > 1 ? pool<op::pack_width<T>(), T> : pool<1, T>,
             op::grid_for(windows.size()), input.data(), images, ys, xs,
             windows, output.data(), argmax.data());
}

template <typename T>
void MaxUnpool::compute_gpu(op::GpuContext& gpu, op::Input<T> input,
                            op::Input<float> argmax,
                            op::Output<T> output) const {
  if (output.size() == 0) return;
  const DividingAxis ys(
      along(0, output.shape(), input.shape(), filter_size[0]));
  const DividingAxis xs(
      along(1, output.shape(), input.shape(), filter_size[1]));
  const int width = width_for(input, argmax.data(), output);
  const Images windows(input.shape(), width), images(output.shape(), width);
  gpu.launch(width > 1 ? unpool<op::pack_width<T>(), T> : unpool<1, T>,
             op::grid_for(images.size()), input.data(), argmax.data(), windows,
             ys, xs, images, output.data(), gpu.failure());
}

PORTABLE_GPU_KERNEL(kMaxPool);
PORTABLE_GPU_KERNEL(kMaxUnpool);

}  // namespace segmentation
