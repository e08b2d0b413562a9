// Puts each value at its position in its window. Values that meet are added,
// and the other pixels are zero. A position's fraction is ignored.

#include "examples/segmentation_ops/cc/pooling.h"
#include "portable/op.h"

namespace segmentation {
namespace {

struct Throwing {
  template <typename... Parts>
  static bool check(bool condition, const Parts&... message) {
    return op::check(condition, message...), true;
  }
};

// How far a position in a window is from the window's corner.
int64_t offset_of(int64_t position, const Axis& xs, int64_t channels) {
  return (position / xs.filter * xs.image + position % xs.filter) * channels;
}

// One row of windows, and the rows of the image that one thread may write.
template <typename T>
struct Row {
  const T* values;
  const float* positions;
  T* image;
  Axis ys, xs;
  int64_t channels, number, top, bottom;

  PORTABLE_INLINE void check_range() const {
    const float limit = ys.filter * xs.filter;
    const auto is_valid = [limit](float position) {
      return (position >= 0) & (position < limit);
    };
    const int64_t count = xs.windows * channels;
    int all_valid = 1;
#pragma omp simd reduction(& : all_valid)
    for (int64_t i = 0; i < count; ++i) all_valid &= is_valid(positions[i]);
    if (all_valid) return;
    MaxUnpool::check_range(
        Throwing(), *std::find_if_not(positions, positions + count, is_valid),
        limit);
  }

  void check_edges() const {
    const int64_t first = ys.first_inside(number), end = ys.end_inside(number);
    for (int64_t column = 0; column < xs.windows; ++column) {
      const int64_t left = xs.first_inside(column),
                    right = xs.end_inside(column);
      if (end - first == ys.filter && right - left == xs.filter) {
        column += (xs.image - xs.start(column) - xs.filter) / xs.stride;
        continue;
      }
      for (int64_t c = 0; c < channels; ++c) {
        const int position = positions[column * channels + c];
        const int y = position / int(xs.filter), x = position % int(xs.filter);
        MaxUnpool::check_inside(
            Throwing(), first <= y && y < end && left <= x && x < right);
      }
    }
  }

  // Visits each pixel of a window, with a vector of channels. That repays only
  // a small window. Returns the first channel that is left.
  template <int kLanes>
  PORTABLE_INLINE int64_t add_vectors(int64_t first) const {
    const int64_t end = channels - (channels - first) % kLanes,
                  start = ys.start(number);
    if (first == end || ys.filter * xs.filter > 2 * kLanes) return first;
    for (int64_t y = std::max(start, top);
         y < std::min(start + ys.filter, bottom); ++y) {
      for (int64_t column = 0; column < xs.windows; ++column) {
        for (int64_t x = xs.first_inside(column); x < xs.end_inside(column);
             ++x) {
          const int position = (y - start) * xs.filter + x;
          T* pixel = image + (y * xs.image + xs.start(column) + x) * channels;
          for (int64_t c = first; c < end; c += kLanes) {
            const int64_t source = column * channels + c;
#pragma omp simd
            for (int i = 0; i < kLanes; ++i) {
              const T value = values[source + i];
              pixel[c + i] +=
                  int(positions[source + i]) == position ? value : T(0);
            }
          }
        }
      }
    }
    return end;
  }

  // `offset` gives the place of a position in a window.
  template <typename Offset>
  void add_singly(int64_t first, Offset offset) const {
    T* band = image + top * xs.image * channels;
    const uint64_t size = (bottom - top) * xs.image * channels;
    for (int64_t c = first; c < channels; ++c) {
      int64_t corner =
          ((ys.start(number) - top) * xs.image - xs.before) * channels + c;
      for (int64_t i = c; i < xs.windows * channels; i += channels) {
        const uint64_t at = corner + offset(int(positions[i]));
        if (at < size) band[at] += values[i];
        corner += xs.stride * channels;
      }
    }
  }
};

// Takes the first row of windows, and fills the band that it names. `offsets`
// is a table of `offset_of`, or null.
template <int kBytes, typename T>
PORTABLE_INLINE void unpool_band(Row<T> row, const int64_t* offsets) {
  const int64_t width = row.xs.image * row.channels,
                step = row.xs.windows * row.channels;
  int64_t zeroed = row.top;
  // Row by row, so that the zeros are still in the cache when they are added
  // to.
  const auto zero_to = [&](int64_t end) {
    if (end <= zeroed) return;
    std::fill(row.image + zeroed * width, row.image + end * width, T(0));
    zeroed = end;
  };
  for (; row.number < row.ys.end_window(row.bottom - 1); ++row.number) {
    row.check_range();
    row.check_edges();
    zero_to(std::min(row.ys.start(row.number) + row.ys.filter, row.bottom));
    int64_t done = row.template add_vectors<kBytes / sizeof(float)>(0);
    if constexpr (kBytes == 64) done = row.template add_vectors<8>(done);
    if (offsets) {
      row.add_singly(done, [offsets](int at) { return offsets[at]; });
    } else {
      row.add_singly(
          done, [&row](int at) { return offset_of(at, row.xs, row.channels); });
    }
    row.values += step;
    row.positions += step;
  }
  zero_to(row.bottom);
}

}  // namespace

template <typename T>
void MaxUnpool::compute(op::Context& context, op::Input<T> input,
                        op::Input<float> argmax, op::Output<T> output) const {
  if (output.size() == 0) return;
  const Axis ys = along(0, output.shape(), input.shape(), filter_size[0]);
  const Axis xs = along(1, output.shape(), input.shape(), filter_size[1]);
  const int64_t batches = input.dim(0), channels = input.dim(3);
  // A table saves a division for each value, but may be larger than them all.
  const int64_t positions = ys.filter * xs.filter;
  const bool has_table = positions <= input.size();
  const op::Scratch<int64_t> offsets =
      context.scratch<int64_t>(has_table ? positions : 0);
  for (int64_t i = 0; i < offsets.size(); ++i)
    offsets[i] = offset_of(i, xs, channels);

  // Windows that cross a band's edge are read twice, so a band spans many.
  const int64_t height = 8 * std::max(ys.filter - 1, ys.stride);
  const int64_t bands = (ys.image + height - 1) / height;
  context.parallel_for(
      batches * bands, height * xs.image * channels,
      [&](int64_t begin, int64_t end) {
        op::vectorised([&](auto bytes) {
          for (int64_t i = begin; i < end; ++i) {
            const int64_t batch = i / bands, top = i % bands * height;
            const int64_t row = std::min(ys.first_window(top), ys.windows - 1);
            unpool_band<bytes, T>(
                {&input(batch, row, 0, 0), &argmax(batch, row, 0, 0),
                 &output(batch, 0, 0, 0), ys, xs, channels, row, top,
                 std::min(top + height, ys.image)},
                has_table ? offsets.data() : nullptr);
          }
        });
      });
}

PORTABLE_OP(kMaxUnpool);

}  // namespace segmentation
