// The innermost loop of the convolution: a matrix product whose sums stay in
// vector registers.

#ifndef EXAMPLES_SEGMENTATION_OPS_CC_TILE_H_
#define EXAMPLES_SEGMENTATION_OPS_CC_TILE_H_

#include <cstdint>
#include <cstring>

#include "portable/op.h"

namespace segmentation {

// For each pixel, out = bias + in * weights, summed over `rows` runs of `depth`
// inputs. The bias and each line of weights are whole, aligned vectors.
template <typename T>
struct Tile {
  const T *in, *weights, *bias;
  T* out;
  int64_t rows, depth;
  int64_t in_row_step, weights_row_step;
  int64_t in_pixel_step, out_pixel_step;
  int64_t skipped, stored;  // Which of a pixel's sums go to `out`.
};

template <int kBytes, int kVectors, int kPixels, typename T>
PORTABLE_INLINE void multiply(const Tile<T>& tile) {
  typedef T Vector __attribute__((vector_size(kBytes), may_alias));
  Vector sums[kPixels][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kPixels * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] =
        reinterpret_cast<const Vector*>(tile.bias)[i % kVectors];
  }

  for (int64_t row = 0; row < tile.rows; ++row) {
    const T* in = tile.in + row * tile.in_row_step;
    auto* weights = reinterpret_cast<const Vector*>(
        tile.weights + row * tile.weights_row_step);
    for (int64_t k = 0; k < tile.depth; ++k, weights += kVectors) {
#pragma GCC unroll 32
      for (int i = 0; i < kPixels * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] +=
            in[i / kVectors * tile.in_pixel_step + k] * weights[i % kVectors];
      }
    }
  }

  constexpr int kLanes = kBytes / sizeof(T);
  const bool is_whole = tile.stored == kVectors * kLanes;
  T partial[kPixels][kVectors * kLanes];
#pragma GCC unroll 32
  for (int i = 0; i < kPixels * kVectors; ++i) {
    T* out = is_whole ? tile.out + i / kVectors * tile.out_pixel_step
                      : partial[i / kVectors];
    const Vector sum = sums[i / kVectors][i % kVectors];
    std::memcpy(out + i % kVectors * kLanes, &sum, kBytes);
  }
  for (int pixel = 0; pixel < kPixels && !is_whole; ++pixel) {
    std::memcpy(tile.out + pixel * tile.out_pixel_step,
                partial[pixel] + tile.skipped, tile.stored * sizeof(T));
  }
}

// Covers `pixels` neighbours with the largest tiles that fit.
template <int kBytes, int kVectors, int kPixels = 6, typename T>
PORTABLE_INLINE void multiply_pixels(Tile<T> tile, int64_t pixels) {
  for (; pixels >= kPixels; pixels -= kPixels) {
    multiply<kBytes, kVectors, kPixels>(tile);
    if (pixels == kPixels) return;
    tile.in += kPixels * tile.in_pixel_step;
    tile.out += kPixels * tile.out_pixel_step;
  }
  if constexpr (kPixels > 1)
    multiply_pixels<kBytes, kVectors, kPixels / 2>(tile, pixels);
}

// Six pixels of this many vectors fill the registers.
constexpr int most_vectors(int bytes) { return bytes == 64 ? 4 : 2; }

template <int kBytes, int kVectors = most_vectors(kBytes), typename T>
PORTABLE_INLINE void multiply_any(const Tile<T>& tile, int vectors,
                                  int64_t pixels) {
  if (vectors == kVectors)
    return multiply_pixels<kBytes, kVectors>(tile, pixels);
  if constexpr (kVectors > 1)
    multiply_any<kBytes, kVectors / 2>(tile, vectors, pixels);
}

}  // namespace segmentation

#endif  // EXAMPLES_SEGMENTATION_OPS_CC_TILE_H_
