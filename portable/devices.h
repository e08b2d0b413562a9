// For code that both the CPU and the GPU run.

#ifndef PORTABLE_DEVICES_H_
#define PORTABLE_DEVICES_H_

// Marks a function that a CUDA kernel may call too.
#ifdef __CUDACC__
#define PORTABLE_HOST_DEVICE __host__ __device__
#else
#define PORTABLE_HOST_DEVICE
#endif

#ifdef __CUDA_ARCH__
#include "portable/private/gpu_complex.h"
#endif

#endif  // PORTABLE_DEVICES_H_
