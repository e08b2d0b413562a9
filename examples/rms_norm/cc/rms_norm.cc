#include "rms_norm.h"

#include <cmath>

namespace rms_norm {
namespace {

// Returns what a row is multiplied by.
template <typename T>
PORTABLE_INLINE float inverse_rms(const T* x, int64_t width, float epsilon) {
  float squares = 0;
#pragma omp simd reduction(+ : squares)
  for (int64_t i = 0; i < width; ++i) squares += float(x[i]) * float(x[i]);
  return 1 / std::sqrt(squares / width + epsilon);
}

// Each row needs the weights as floats, so they are converted once.
template <typename T>
void widen(op::Input<T> weight, float* to) {
  op::vectorised([&] {
    const T* from = weight.data();
    for (int64_t i = 0, size = weight.size(); i < size; ++i) to[i] = from[i];
  });
}

template <typename T>
PORTABLE_INLINE void add_row(const T* d_y, const T* x, const float* w,
                             int64_t width, float epsilon, T* d_x, float* d_w) {
  float squares = 0, products = 0;
#pragma omp simd reduction(+ : squares, products)
  for (int64_t i = 0; i < width; ++i) {
    squares += float(x[i]) * float(x[i]);
    products += float(d_y[i]) * w[i] * float(x[i]);
  }
  const float scale = 1 / std::sqrt(squares / width + epsilon);
  const float mean = products * scale / width;
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) {
    const float normal = x[i] * scale, upstream = d_y[i];
    d_x[i] = (upstream * w[i] - normal * mean) * scale;
    d_w[i] += upstream * normal;
  }
}

}  // namespace

template <typename T>
void RmsNorm::compute(op::Context& context, op::Input<T> x, op::Input<T> weight,
                      op::Output<T> y) const {
  if (x.size() == 0) return;
  const int64_t width = weight.size();
  const auto weights = context.scratch<float>(width);
  widen(weight, weights.data());
  context.parallel_for(
      x.size() / width, width, [&](int64_t begin, int64_t end) {
        op::vectorised([&] {
          const float* w = weights.data();
          for (int64_t row = begin; row < end; ++row) {
            const T* in = &x[row * width];
            T* out = &y[row * width];
            const float scale = inverse_rms(in, width, epsilon);
#pragma omp simd
            for (int64_t i = 0; i < width; ++i) out[i] = in[i] * scale * w[i];
          }
        });
      });
}

// Each block of rows has a sum of its own. The blocks do not depend on the
// number of threads, so neither does the result.
template <typename T>
void RmsNormGrad::compute(op::Context& context, op::Input<T> d_y,
                          op::Input<T> x, op::Input<T> weight,
                          op::Output<T> d_x, op::Output<T> d_weight) const {
  const int64_t width = weight.size(), rows = width ? x.size() / width : 0;
  const int64_t height = 32 + rows / 128, blocks = rows / height + 1;
  const auto weights = context.scratch<float>(width);
  const auto sums = context.scratch<float>(blocks * width);
  widen(weight, weights.data());
  context.parallel_for(
      blocks, 3 * height * width, [&](int64_t begin, int64_t end) {
        op::vectorised([&] {
          for (int64_t i = begin * width; i < end * width; ++i) sums[i] = 0;
          for (int64_t row = begin * height; row < end * height && row < rows;
               ++row) {
            const int64_t at = row * width;
            add_row(&d_y[at], &x[at], weights.data(), width, epsilon, &d_x[at],
                    &sums[row / height * width]);
          }
        });
      });
  op::vectorised([&] {
    float* total = sums.data();
    for (int64_t block = 1; block < blocks; ++block) {
      for (int64_t i = 0; i < width; ++i) total[i] += total[block * width + i];
    }
    for (int64_t i = 0; i < width; ++i) d_weight[i] = total[i];
  });
}

PORTABLE_OP(kRmsNormGrad);
PORTABLE_OP(kRmsNorm);

}  // namespace rms_norm
