// The largest value in each window, and its position there: y * width + x.

#include "examples/segmentation_ops/cc/pooling.h"
#include "portable/op.h"

namespace segmentation {
namespace {

// The first of equal values wins, and NaN beats any number.
template <typename T>
PORTABLE_INLINE void keep_larger(const T* pixel, float position,
                                 int64_t channels, T* largest, float* where) {
#pragma omp simd
  for (int64_t c = 0; c < channels; ++c) {
    const T value = pixel[c], best = largest[c];
    const float best_position = where[c];
    const bool wins = !(value <= best) & (best == best);
    largest[c] = wins ? value : best;
    where[c] = wins ? position : best_position;
  }
}

template <typename T>
PORTABLE_INLINE void pool_row(const T* image, Axis ys, Axis xs,
                              int64_t channels, int64_t row, T* largest,
                              float* where) {
  for (int64_t column = 0; column < xs.windows; ++column) {
    bool is_first = true;
    for (int64_t y = ys.first_inside(row); y < ys.end_inside(row); ++y) {
      for (int64_t x = xs.first_inside(column); x < xs.end_inside(column);
           ++x) {
        const T* pixel =
            image +
            ((ys.start(row) + y) * xs.image + xs.start(column) + x) * channels;
        const float position = y * xs.filter + x;
        if (std::exchange(is_first, false)) {
#pragma omp simd
          for (int64_t c = 0; c < channels; ++c) {
            largest[c] = pixel[c];
            where[c] = position;
          }
        } else {
          keep_larger(pixel, position, channels, largest, where);
        }
      }
    }
    largest += channels;
    where += channels;
  }
}

}  // namespace

template <typename T>
void MaxPool::compute(op::Context& context, op::Input<T> input,
                      op::Output<T> output, op::Output<float> argmax) const {
  if (output.size() == 0) return;
  const Axis ys = along(0, input.shape(), output.shape(), filter_size[0]);
  const Axis xs = along(1, input.shape(), output.shape(), filter_size[1]);
  const int64_t channels = input.dim(3);
  const int64_t cost = xs.windows * (channels + 8) * ys.filter * xs.filter;
  context.parallel_for(
      output.dim(0) * ys.windows, cost, [&](int64_t begin, int64_t end) {
        op::vectorised([&] {
          for (int64_t i = begin; i < end; ++i) {
            const int64_t batch = i / ys.windows, row = i % ys.windows;
            pool_row(&input(batch, 0, 0, 0), ys, xs, channels, row,
                     &output(batch, row, 0, 0), &argmax(batch, row, 0, 0));
          }
        });
      });
}

PORTABLE_OP(kMaxPool);

}  // namespace segmentation
