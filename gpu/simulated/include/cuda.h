// Sources include this for what cuda_runtime.h has.

#include <cuda_runtime.h>
