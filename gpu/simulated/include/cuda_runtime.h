// Stands in for CUDA's header of this name, under --config=simulated_gpu.

#ifndef GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_H_
#define GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_H_

#include "cuda_runtime_api.h"
#include "tfop_simulated/kernel_queries.h"
#include "tfop_simulated/launches.h"
#include "tfop_simulated/vectors.h"

// //gpu:host_cuda defines this, for a kernel that is compiled as plain C++.
#ifdef TFOP_HOST_CUDA
#include <cstdlib>
#include <cstring>

#include "device_launch_parameters.h"
#include "tfop_simulated_controls.h"

namespace simulated_gpu {
inline const bool kIsPartOfTheCpu =
    tfop_simulated_controls()->is_part_of_the_cpu = true;
}  // namespace simulated_gpu
#endif

#endif  // GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_H_
