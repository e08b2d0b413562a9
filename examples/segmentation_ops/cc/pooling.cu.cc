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

  // How many packs lie between two pixels that are this far apart.
  __device__ int64_t distance(int rows, int columns) const {
    return (rows * width_.value() + columns) * packs_.value();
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

// A cell is the pixels from one window's start to the next one's.
struct Cells : Axis {
  explicit Cells(const Axis& axis)
      : Axis(axis),
        skipped(std::max<int64_t>(before / stride - windows, 0)),
        count((before + image - 1) / stride + 1 - skipped),
        reach((filter - 1) / stride),
        by_filter(filter) {}

  // A wide filter's padding has cells with neither a window nor a pixel.
  __device__ int64_t counted(int64_t number) const {
    return number < windows ? number : number + skipped;
  }
  // The part of a cell that is not padding.
  __device__ int first_pixel(int64_t cell) const { return first_inside(cell); }
  __device__ int end_pixel(int64_t cell) const {
    return std::min(stride, image - start(cell));
  }
  // The windows that reach a cell start between these many cells before it.
  __device__ int farthest(int64_t cell) const { return std::min(reach, cell); }
  __device__ int nearest(int64_t cell) const {
    return std::max<int64_t>(cell + 1 - windows, 0);
  }

  int64_t skipped, count, reach;
  op::Divisor by_filter;
};

template <int kWidth>
__device__ void check_window(op::GpuFailure failure, const Cells& ys,
                             const Cells& xs, Place window,
                             op::Pack<float, kWidth> positions) {
  const int top = ys.first_inside(window.y), bottom = ys.end_inside(window.y);
  const int left = xs.first_inside(window.x), right = xs.end_inside(window.x);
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

// A thread fills a cell from each window that reaches it, so no atomics are
// needed, and sums have the CPU's order. It also checks the window that starts
// there.
template <int kWidth, bool kOverlaps, typename T>
__global__ void unpool(const T* input, const float* argmax, Images windows,
                       Cells ys, Cells xs, Images cells, Images images,
                       T* output, op::GpuFailure failure) {
  for (const int64_t i : op::grid_range(cells.size())) {
    Place cell = cells.place_of(i);
    if (kOverlaps) cell.y = ys.counted(cell.y), cell.x = xs.counted(cell.x);
    const int64_t own = windows.number_of(cell);
    const auto* const own_values = op::as_packs<kWidth>(input) + own;
    const auto* const own_positions = op::as_packs<kWidth>(argmax) + own;
    op::Pack<T, kWidth> values = {};
    op::Pack<float, kWidth> positions = {};
    if (cell.y < ys.windows && cell.x < xs.windows) {
      values = *own_values, positions = *own_positions;
      check_window(failure, ys, xs, cell, positions);
    }
    const int top = ys.first_pixel(cell.y), bottom = ys.end_pixel(cell.y);
    const int left = xs.first_pixel(cell.x), right = xs.end_pixel(cell.x);
    auto* const corner = op::as_packs<kWidth>(output) +
                         images.number_of({cell.batch, ys.start(cell.y),
                                           xs.start(cell.x), cell.pack});
#pragma unroll 1
    for (int y = top; y < bottom; ++y) {
#pragma unroll 1
      for (int x = left; x < right; ++x) {
        op::Pack<T, kWidth> sum = {};
        const auto add = [&](int up, int back, auto values, auto positions) {
          const int row = y + up * int(ys.stride),
                    column = x + back * int(xs.stride);
          if (row >= int(ys.filter) || column >= int(xs.filter)) return;
          const float here = row * int(xs.filter) + column;
          for (int c = 0; c < kWidth; ++c) {
            if (floorf(positions[c]) == here) sum[c] += values[c];
          }
        };
        if (kOverlaps) {
#pragma unroll 1
          for (int up = ys.farthest(cell.y); up >= ys.nearest(cell.y); --up) {
#pragma unroll 1
            for (int back = xs.farthest(cell.x); back >= xs.nearest(cell.x);
                 --back) {
              const int64_t to = -windows.distance(up, back);
              add(up, back, own_values[to], own_positions[to]);
            }
          }
        } else {
          add(0, 0, values, positions);
        }
        corner[images.distance(y, x)] = sum;
      }
    }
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
  const Cells ys(along(0, output.shape(), input.shape(), filter_size[0]));
  const Cells xs(along(1, output.shape(), input.shape(), filter_size[1]));
  const int width = width_for(input, argmax.data(), output);
  const Images windows(input.shape(), width), images(output.shape(), width);
  const Images cells(input.shape().with_dim(1, ys.count).with_dim(2, xs.count),
                     width);
  constexpr int kWidth = op::pack_width<T>();
  const auto apart = width > 1 ? unpool<kWidth, false, T> : unpool<1, false, T>;
  const auto overlapping =
      width > 1 ? unpool<kWidth, true, T> : unpool<1, true, T>;
  gpu.launch(ys.reach + xs.reach > 0 ? overlapping : apart,
             op::grid_for(cells.size()), input.data(), argmax.data(), windows,
             ys, xs, cells, images, output.data(), gpu.failure());
}

PORTABLE_GPU_KERNEL(kMaxPool);
PORTABLE_GPU_KERNEL(kMaxUnpool);

}  // namespace segmentation
