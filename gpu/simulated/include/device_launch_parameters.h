// Stands in for CUDA's header of this name.

#ifndef GPU_SIMULATED_INCLUDE_DEVICE_LAUNCH_PARAMETERS_H_
#define GPU_SIMULATED_INCLUDE_DEVICE_LAUNCH_PARAMETERS_H_

#pragma GCC system_header

#include "cuda_runtime.h"

static const uint3& threadIdx = simulated_gpu::registers.thread;
static const uint3& blockIdx = simulated_gpu::registers.block;
static const dim3& blockDim = simulated_gpu::registers.block_size;
static const dim3& gridDim = simulated_gpu::registers.grid_size;

#endif  // GPU_SIMULATED_INCLUDE_DEVICE_LAUNCH_PARAMETERS_H_
