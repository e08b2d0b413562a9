// Stands in for CUB. Each of its other headers includes this one.

#include "tfop_simulated/cub_block.h"
#include "tfop_simulated/cub_device.h"
