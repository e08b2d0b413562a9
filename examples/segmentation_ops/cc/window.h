// Where a filter's windows lie in an image. Pooling makes a pixel of each
// window, and the other two ops go the opposite way. Tensors are [batch, y, x,
// channel].

#ifndef EXAMPLES_SEGMENTATION_OPS_CC_WINDOW_H_
#define EXAMPLES_SEGMENTATION_OPS_CC_WINDOW_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "portable/op.h"

namespace segmentation {

namespace op = portable;

enum class Padding { kSame, kValid };

// A height and a width.
using Pair = std::array<int64_t, 2>;

inline void check_pair(const char* name, const Pair& pair) {
  // A float then holds each position in a window exactly.
  constexpr int64_t kLargest = 4096;
  for (const int64_t size : pair) {
    op::check(1 <= size && size <= kLargest, name, " must be from 1 to ",
              kLargest, ", but is ", pair, ".");
  }
}

inline op::Shape of_another_size(const op::Shape& images) {
  return images.with_rank(4).with_dim(1, op::unknown).with_dim(2, op::unknown);
}

inline Pair read_pair(op::RawOptions& raw) {
  const int32_t width = raw.next<int32_t>();
  return {raw.next<int32_t>(), width};
}

inline void check_no_activation(op::RawOptions& raw) {
  op::check(raw.next<int32_t>() == 0, "A fused activation is not supported.");
}

// The windows along one axis of an image.
struct Axis {
  PORTABLE_HOST_DEVICE int64_t start(int64_t window) const {
    return window * stride - before;
  }
  // The part of a window that is not padding.
  PORTABLE_HOST_DEVICE int64_t first_inside(int64_t window) const {
    return std::max<int64_t>(-start(window), 0);
  }
  PORTABLE_HOST_DEVICE int64_t end_inside(int64_t window) const {
    return std::min(filter, image - start(window));
  }
  // The windows that hold a pixel.
  int64_t first_window(int64_t pixel) const {
    return std::max<int64_t>(pixel + before - filter + stride, 0) / stride;
  }
  int64_t end_window(int64_t pixel) const {
    return std::min((pixel + before) / stride + 1, windows);
  }

  int64_t image, windows, filter, stride;
  int64_t before;  // The padding before the image.
};

// The attributes that the ops share. Axis 0 is y, and axis 1 is x.
struct Sliding {
  Pair strides = {};
  Padding padding = Padding::kSame;
  std::vector<int64_t>
      output_size;  // The ops that enlarge have this. It may be empty.

  void init() const {
    check_pair("strides", strides);
    op::check(
        output_size.empty() || (output_size.size() == 2 &&
                                output_size[0] >= 0 && output_size[1] >= 0),
        "output_size must be a height and a width, but is ", output_size, ".");
  }

  // MediaPipe's models hold int32 fields, with each width before its height.
  void read_options(op::RawOptions& raw) {
    read_padding_and_strides(raw);
    if (raw.remaining()) check_no_activation(raw);
  }

  void read_padding_and_strides(op::RawOptions& raw) {
    const int32_t number = raw.next<int32_t>();
    op::check(number == 1 || number == 2,
              "The options must be a FlexBuffer map, or start with the padding "
              "1 (SAME) or 2 (VALID), but start with ",
              number, ".");
    padding = number == 1 ? Padding::kSame : Padding::kValid;
    strides = read_pair(raw);
  }

  op::Dim windows_in(int axis, op::Dim image, op::Dim filter) const {
    if (padding == Padding::kSame) return op::ceil_div(image, strides[axis]);
    op::check(image >= filter || image == 0,
              "With VALID padding, a filter of size ", filter,
              " does not fit in an image of size ", image, ".");
    return op::ceil_div(op::max(image - filter + 1, 0), strides[axis]);
  }

  op::Dim image_of(int axis, op::Dim windows, op::Dim filter) const {
    if (!output_size.empty()) {
      const op::Dim wanted = windows_in(axis, output_size[axis], filter);
      op::check(windows == wanted, "output_size ", output_size,
                " needs an input of ", axis == 0 ? "height " : "width ", wanted,
                ", not ", windows, ".");
      return output_size[axis];
    }
    if (padding == Padding::kSame) return windows * strides[axis];
    return op::min(windows, 1) * ((windows - 1) * strides[axis] + filter);
  }

  Axis along(int axis, const op::Shape& image, const op::Shape& windows,
             int64_t filter) const {
    Axis result = {image[axis + 1], windows[axis + 1], filter, strides[axis],
                   0};
    // With VALID padding, nothing overhangs.
    const int64_t overhang =
        result.start(result.windows - 1) + filter - result.image;
    result.before = std::max<int64_t>(overhang, 0) / 2;
    return result;
  }
};

struct Pooling : Sliding {
  Pair filter_size = {};

  void init() const {
    check_pair("filter_size", filter_size);
    Sliding::init();
  }

  void read_options(op::RawOptions& raw) {
    read_padding_and_strides(raw);
    filter_size = read_pair(raw);
    check_no_activation(raw);
  }
};

}  // namespace segmentation

#endif  // EXAMPLES_SEGMENTATION_OPS_CC_WINDOW_H_
