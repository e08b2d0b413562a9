// The addition as one would write it for PyTorch, with its C++ API.

#include <ATen/ops/empty_like.h>
#include <torch/library.h>

namespace {

at::Tensor add(const at::Tensor& first, const at::Tensor& second) {
  TORCH_CHECK(first.sizes() == second.sizes(), "The shapes differ.");
  const at::Tensor a = first.contiguous(), b = second.contiguous();
  at::Tensor sum = at::empty_like(a);
  const float *x = a.const_data_ptr<float>(), *y = b.const_data_ptr<float>();
  float* to = sum.mutable_data_ptr<float>();
  for (int64_t i = 0, size = a.numel(); i < size; ++i) to[i] = x[i] + y[i];
  return sum;
}

}  // namespace

TORCH_LIBRARY(by_hand, library) {
  library.def("add(Tensor a, Tensor b) -> Tensor");
}
TORCH_LIBRARY_IMPL(by_hand, CPU, library) { library.impl("add", &add); }
