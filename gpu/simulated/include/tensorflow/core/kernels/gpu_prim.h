// Stands in for TensorFlow's header, which gives CUB this name.

#include <cub/cub.cuh>

namespace gpuprim = ::cub;
