// The same addition, as JAX's manual would have it written. jax_worker.py
// compiles this against JAX's own headers.

#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Floats = ffi::Buffer<ffi::F32>;

static ffi::Error Add(Floats a, Floats b, ffi::Result<Floats> sum) {
  const size_t count = a.element_count();
  if (b.element_count() != count) {
    return ffi::Error::InvalidArgument("a and b differ in size.");
  }
  const float *x = a.typed_data(), *y = b.typed_data();
  float* z = sum->typed_data();
  for (size_t i = 0; i < count; ++i) z[i] = x[i] + y[i];
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(
    AddByHand, Add, ffi::Ffi::Bind().Arg<Floats>().Arg<Floats>().Ret<Floats>());
