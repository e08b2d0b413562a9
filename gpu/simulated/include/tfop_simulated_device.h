// What nvcc gives device code. gpu/simulated/compile.py puts this at the top of
// each CUDA source. One CUDA thread runs at a time, until it waits for others.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_DEVICE_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_DEVICE_H_

#pragma GCC system_header

#define TFOP_SIMULATED_GPU 1

// A race then names the line that calls the function, and not one inside it.
#define TFOP_INLINE [[gnu::always_inline]] inline

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <type_traits>

#include "device_launch_parameters.h"

#pragma GCC visibility push(hidden)
#include "tfop_simulated/arithmetic.h"
#include "tfop_simulated/atomics.h"
#include "tfop_simulated/heap.h"
#include "tfop_simulated/hooks.h"
#include "tfop_simulated/threads.h"
#pragma GCC visibility pop

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_DEVICE_H_
