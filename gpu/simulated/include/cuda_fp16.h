// Stands in for CUDA's header of this name.

#ifndef GPU_SIMULATED_INCLUDE_CUDA_FP16_H_
#define GPU_SIMULATED_INCLUDE_CUDA_FP16_H_

#pragma GCC system_header

#include "tfop_simulated/narrow_float.h"

#define TFOP_H __half
#define TFOP_H2 __half2
#define TFOP_RAW __half_raw
#define TFOP_FORMAT simulated_gpu::NarrowFormat<10>
#define TFOP_NAMED(a, b) a##half##b
#define TFOP_NAMED2(a, b) a##half2##b
#include "tfop_simulated/narrow_float.inc"

using half = __half;
using half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;

inline half2 __half2half2(half a) { return {a, a}; }

#endif  // GPU_SIMULATED_INCLUDE_CUDA_FP16_H_
