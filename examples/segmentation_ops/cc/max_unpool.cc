// Puts each value at its position in its window. Values that meet are added,
// and the other pixels are zero. A position's fraction is ignored.

#include "examples/segmentation_ops/cc/window.h"
#include "portable/op.h"

namespace segmentation {
namespace {

void check_positions(const float* positions, Axis ys, Axis xs, int64_t channels,
                     int64_t row) {
  const float limit = ys.filter * xs.filter;
  const auto is_valid = [limit](float position) {
    return (position >= 0) & (position < limit);
  };
  const int64_t count = xs.windows * channels;
  int all_valid = 1;
#pragma omp simd reduction(& : all_valid)
  for (int64_t i = 0; i < count; ++i) all_valid &= is_valid(positions[i]);
  if (!all_valid) {
    throw op::InvalidArgument(
        "argmax holds ",
        *std::find_if_not(positions, positions + count, is_valid),
        ", but a window's positions are 0 to ", limit - 1, ".");
  }

  const int64_t top = ys.first_inside(row), bottom = ys.end_inside(row);
  for (int64_t column = 0; column < xs.windows; ++column) {
    const int64_t left = xs.first_inside(column), right = xs.end_inside(column);
    if (bottom - top == ys.filter && right - left == xs.filter) continue;
    for (int64_t c = 0; c < channels; ++c) {
      const int position = positions[column * channels + c];
      const int y = position / int(xs.filter), x = position % int(xs.filter);
      op::check(top <= y && y < bottom && left <= x && x < right,
                "argmax points into the padding. Set output_size to the size "
                "that was pooled.");
    }
  }
}

// Each row gathers its own values, so no two threads write to one pixel.
template <typename T>
void unpool_row(const T* values, const float* positions, Axis ys, Axis xs,
                int64_t channels, int64_t row, T* output) {
  std::fill_n(output, xs.image * channels, T(0));
  for (int64_t window = ys.first_window(row); window < ys.end_window(row);
       ++window) {
    for (int64_t column = 0; column < xs.windows; ++column) {
      const int64_t source = (window * xs.windows + column) * channels;
      for (int64_t x = xs.first_inside(column); x < xs.end_inside(column);
           ++x) {
        const int position = (row - ys.start(window)) * xs.filter + x;
        T* pixel = output + (xs.start(column) + x) * channels;
#pragma omp simd
        for (int64_t c = 0; c < channels; ++c) {
          const T value = values[source + c];
          pixel[c] += int(positions[source + c]) == position ? value : T(0);
        }
      }
    }
  }
}

struct MaxUnpool : Pooling {
  op::Shape shape(const op::Shape& input, const op::Shape& argmax) const {
    const op::Shape pooled = op::same(input, argmax).with_rank(4);
    return {pooled[0], image_of(0, pooled[1], filter_size[0]),
            image_of(1, pooled[2], filter_size[1]), pooled[3]};
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> input,
               op::Input<float> argmax, op::Output<T> output) const {
    if (output.size() == 0) return;
    const Axis ys = along(0, output.shape(), input.shape(), filter_size[0]);
    const Axis xs = along(1, output.shape(), input.shape(), filter_size[1]);
    const int64_t batches = input.dim(0), channels = input.dim(3);
    context.parallel_for(batches * ys.windows, xs.windows * channels,
                         [&](int64_t begin, int64_t end) {
                           op::vectorised([&] {
                             for (int64_t i = begin; i < end; ++i) {
                               check_positions(
                                   &argmax[i * xs.windows * channels], ys, xs,
                                   channels, i % ys.windows);
                             }
                           });
                         });

    const int64_t cost =
        xs.windows * (channels + 8) * xs.filter * (ys.filter / ys.stride + 1);
    context.parallel_for(
        batches * ys.image, cost, [&](int64_t begin, int64_t end) {
          op::vectorised([&] {
            for (int64_t i = begin; i < end; ++i) {
              const int64_t batch = i / ys.image, row = i % ys.image;
              unpool_row(&input(batch, 0, 0, 0), &argmax(batch, 0, 0, 0), ys,
                         xs, channels, row, &output(batch, row, 0, 0));
            }
          });
        });
  }
};

PORTABLE_OP(op::Op<MaxUnpool>("MaxUnpooling2D")
                .types<float, double>()
                .inputs("input", "argmax")
                .outputs("output")
                .required_attr("filter_size", &MaxUnpool::filter_size)
                .required_attr("strides", &MaxUnpool::strides)
                .attr("padding", &MaxUnpool::padding, {"SAME", "VALID"})
                .attr("output_size", &MaxUnpool::output_size));

}  // namespace
}  // namespace segmentation
