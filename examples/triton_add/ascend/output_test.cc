// Stand-ins with the two forms of MallocOutputTensor.

#include "output.h"

#include <cstdio>

namespace {

struct Tensor {
  int GetShape() const { return shape; }
  int GetFormat() const { return format; }
  int GetDataType() const { return dtype; }

  int shape, format, dtype;
  size_t bytes;
};

struct WithSize {
  Tensor* MallocOutputTensor(size_t, int shape, int format, int dtype,
                             size_t bytes) {
    return &(output = {shape, format, dtype, bytes});
  }
  Tensor output;
};

struct WithoutSize {
  Tensor* MallocOutputTensor(size_t, int shape, int format, int dtype) {
    return &(output = {shape, format, dtype, 0});
  }
  Tensor output;
};

template <typename Context>
bool Allocates(size_t expected_bytes) {
  Context context;
  const Tensor* z = triton_add::OutputLike(context, Tensor{1, 2, 3, 0}, 40);
  return z->shape == 1 && z->format == 2 && z->dtype == 3 &&
         z->bytes == expected_bytes;
}

}  // namespace

int main() {
  if (Allocates<WithSize>(40) && Allocates<WithoutSize>(0)) return 0;
  std::puts("FAILED: the output is not like the input.");
  return 1;
}
