#include "portable_time_two.h"

#include "portable/gpu.h"

PORTABLE_GPU_KERNEL(kTimeTwo);
