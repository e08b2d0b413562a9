// A transform whose FUNCTION leads to the host's code.

#include "portable/gpu.h"

inline float helper(float x) { return x * x; }

struct ByHelper {
  template <typename T>
  PORTABLE_HOST_DEVICE T operator()(T x) const {
    return helper(x);
  }
};

PORTABLE_HOST_DEVICE inline float square(float x) { return x * x; }

void compute_gpu(portable::GpuContext& gpu, portable::Input<float> x,
                 portable::Output<float> y) {
  gpu.transform(y, FUNCTION, x);
}
