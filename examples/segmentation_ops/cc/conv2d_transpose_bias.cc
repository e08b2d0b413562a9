// A transposed convolution, plus a bias. The filter is [output, y, x, input].
//
// An output row is cut into cells of `stride` pixels. Cell q depends only on
// the input's columns q, q - 1 and so on, which lie together in memory. So a
// row is a matrix product with no copy of the input, and each output is written
// once.

#include <algorithm>
#include <vector>

#include "examples/segmentation_ops/cc/tile.h"
#include "examples/segmentation_ops/cc/window.h"
#include "portable/op.h"

namespace segmentation {
namespace {

// Neighbouring values of a cell, which one tile computes.
struct Panel {
  int64_t first, count;
  int64_t taps;  // The input columns that reach them.
  int vectors;
  int64_t width;  // `count`, padded to those vectors.
  int64_t
      offset;  // In the packed filter: the bias, then [y, tap, input, width].
};

template <typename T>
class Convolution {
 public:
  Convolution(Axis ys, Axis xs, int64_t inputs, int64_t outputs)
      : ys_(ys), xs_(xs), inputs_(inputs), outputs_(outputs) {
    // Where the stride does not divide the filter, a cell's first pixels have
    // one more tap. Zero weights would not do for the others: 0 * infinity is
    // NaN.
    const int64_t split = xs.filter % xs.stride * outputs;
    add_panels(0, split, xs.filter / xs.stride + 1);
    add_panels(split, xs.stride * outputs, xs.filter / xs.stride);
  }

  int64_t packed_size() const { return packed_size_; }
  const std::vector<Panel>& panels() const { return panels_; }

  void pack(const Panel& panel, op::Input<T> filter, op::Input<T> bias,
            T* packed) const {
    T* line = packed + panel.offset;
    std::fill_n(line, panel.width, T(0));
    int64_t sources[64];  // Where each value's weights start in the filter.
    for (int64_t n = 0; n < panel.count; ++n) {
      const int64_t x = (panel.first + n) / outputs_,
                    output = (panel.first + n) % outputs_;
      line[n] = bias[output];
      sources[n] = (output * ys_.filter * xs_.filter + x) * inputs_;
    }
    for (int64_t y = 0; y < ys_.filter; ++y) {
      for (int64_t tap = panel.taps - 1; tap >= 0; --tap) {
        const int64_t start = (y * xs_.filter + tap * xs_.stride) * inputs_;
        for (int64_t i = start; i < start + inputs_; ++i) {
          line += panel.width;
          for (int64_t n = 0; n < panel.count; ++n)
            line[n] = filter[sources[n] + i];
          std::fill(line + panel.count, line + panel.width, T(0));
        }
      }
    }
  }

  template <int kBytes>
  PORTABLE_INLINE void compute_row(const Panel& panel, const T* image,
                                   const T* packed, int64_t row,
                                   T* output) const {
    const int64_t top = ys_.first_window(row);
    const int64_t filter_row = panel.taps * inputs_ * panel.width;
    const int64_t row_size = xs_.image * outputs_;
    Tile<T> tile = {};
    tile.bias = packed + panel.offset;
    tile.in_row_step = xs_.windows * inputs_;
    tile.weights_row_step = -ys_.stride * filter_row;
    tile.in_pixel_step = inputs_;
    tile.out_pixel_step = xs_.stride * outputs_;

    const int64_t cells =
        (xs_.image + xs_.before + xs_.stride - 1) / xs_.stride;
    // The cells before this one are all padding.
    const int64_t first = xs_.before / xs_.stride;
    for (int64_t cell = first, alike = 1; cell < cells;
         cell += std::exchange(alike, 1)) {
      // At the edges, a cell has fewer input columns, or lies partly outside.
      const int64_t at = xs_.start(cell) * outputs_ + panel.first;
      tile.skipped = std::max<int64_t>(-at, 0);
      tile.stored = std::min(panel.count, row_size - at) - tile.skipped;
      if (tile.stored <= 0) continue;
      tile.out = output + (at + tile.skipped);
      const int64_t leftmost = cell - panel.taps + 1;
      const int64_t left = std::max<int64_t>(leftmost, 0);
      const int64_t taps = std::min(cell + 1, xs_.windows) - left;
      tile.depth = taps * inputs_;
      tile.rows = taps > 0 ? ys_.end_window(row) - top : 0;
      tile.in = image;
      if (tile.rows > 0) {
        tile.in += (top * xs_.windows + left) * inputs_;
        tile.weights = tile.bias + (row - ys_.start(top)) * filter_row +
                       (1 + (left - leftmost) * inputs_) * panel.width;
      }
      if (taps == panel.taps && tile.stored == panel.count) {
        const int64_t inside =
            (row_size - at - panel.count) / tile.out_pixel_step + 1;
        alike = std::max<int64_t>(std::min(inside, xs_.windows - cell), 1);
      }
      multiply_any<kBytes>(tile, panel.vectors, alike);
    }
  }

 private:
  void add_panels(int64_t first, int64_t end, int64_t taps) {
    int bytes = 0;
    op::vectorised([&](auto width) { bytes = width; });
    const int64_t lanes = bytes / sizeof(T);
    for (int vectors = most_vectors(bytes); first < end;
         first += vectors * lanes) {
      while (vectors > 1 && vectors / 2 * lanes >= end - first) vectors /= 2;
      const int64_t width = vectors * lanes;
      panels_.push_back({first, std::min(width, end - first), taps, vectors,
                         width, packed_size_});
      packed_size_ += (1 + ys_.filter * taps * inputs_) * width;
    }
  }

  const Axis ys_, xs_;
  const int64_t inputs_, outputs_;
  std::vector<Panel> panels_;
  int64_t packed_size_ = 0;
};

struct ConvTranspose : Sliding {
  static op::Shape partial_shape(const op::Shape& input,
                                 const op::Shape& filter, const op::Shape&) {
    return of_another_size(input).with_dim(3, filter.with_rank(4)[0]);
  }

  op::Shape shape(const op::Shape& input, const op::Shape& filter,
                  const op::Shape& bias) const {
    const op::Shape in = input.with_rank(4), weights = filter.with_rank(4);
    op::check(weights[1] > 0 && weights[2] > 0 && weights[3] == in[3] &&
                  weights[0] == bias.with_rank(1)[0],
              "filter must be [outputs, height, width, inputs], with a height "
              "and a width, and bias must be "
              "[outputs]. But input is ",
              input, ", filter is ", filter, " and bias is ", bias, ".");
    return {in[0], image_of(0, in[1], weights[1]),
            image_of(1, in[2], weights[2]),
            weights[0].known() ? weights[0] : bias[0]};
  }

  template <typename T>
  void compute(op::Context& context, op::Input<T> input, op::Input<T> filter,
               op::Input<T> bias, op::Output<T> output) const {
    if (output.size() == 0) return;
    if (filter.size() == 0) {  // It may still be of any height and width.
      for (int64_t i = 0; i < output.size(); i += bias.size())
        std::copy_n(bias.data(), bias.size(), output.data() + i);
      return;
    }
    const Axis ys = along(0, output.shape(), input.shape(), filter.dim(1));
    Axis xs = along(1, output.shape(), input.shape(), filter.dim(2));
    // One window has no use for a stride, so a cell need not exceed the row.
    if (xs.windows == 1) xs.stride = std::min(xs.stride, xs.image);
    const int64_t image_size = input.size() / input.dim(0);
    const Convolution<T> convolution(ys, xs, input.dim(3), output.dim(3));
    const std::vector<Panel>& panels = convolution.panels();
    const int64_t panel_size = convolution.packed_size() / panels.size();

    const op::Scratch<T> packed = context.scratch<T>(convolution.packed_size());
    context.parallel_for(
        panels.size(), 4 * panel_size, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i)
            convolution.pack(panels[i], filter, bias, packed.data());
        });

    // The loop takes one panel at a time, so that its weights stay in the
    // cache.
    const int64_t rows = output.dim(0) * ys.image;
    const int64_t cost = xs.windows * (panel_size / ys.stride / 16 + 64);
    context.parallel_for(
        panels.size() * rows, cost, [&](int64_t begin, int64_t end) {
          op::vectorised([&](auto bytes) {
            for (int64_t i = begin; i < end; ++i) {
              const int64_t batch = i % rows / ys.image, row = i % ys.image;
              convolution.template compute_row<bytes>(
                  panels[i / rows], input.data() + batch * image_size,
                  packed.data(), row, &output(batch, row, 0, 0));
            }
          });
        });
  }
};

PORTABLE_OP(op::Op<ConvTranspose>("Convolution2DTransposeBias")
                .types<float, double>()
                .inputs("input", "filter", "bias")
                .outputs("output")
                .batched("input", "output")
                .required_attr("strides", &ConvTranspose::strides)
                .attr("padding", &ConvTranspose::padding, {"SAME", "VALID"})
                .attr("output_size", &ConvTranspose::output_size));

}  // namespace
}  // namespace segmentation
