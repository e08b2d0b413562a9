// Stands in for CUDA's header of this name.

#ifndef GPU_SIMULATED_INCLUDE_CUDA_BF16_H_
#define GPU_SIMULATED_INCLUDE_CUDA_BF16_H_

#pragma GCC system_header

#include "tfop_simulated/narrow_float.h"

#define TFOP_H __nv_bfloat16
#define TFOP_H2 __nv_bfloat162
#define TFOP_RAW __nv_bfloat16_raw
#define TFOP_FORMAT simulated_gpu::NarrowFormat<7>
#define TFOP_NAMED(a, b) a##bfloat16##b
#define TFOP_NAMED2(a, b) a##bfloat162##b
#include "tfop_simulated/narrow_float.inc"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

inline nv_bfloat162 __bfloat162bfloat162(nv_bfloat16 a) { return {a, a}; }

#endif  // GPU_SIMULATED_INCLUDE_CUDA_BF16_H_
