#include "portable/private/host.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace portable::internal {

Block Host::allocate_scratch(int64_t bytes) {
  void* data;
  if (posix_memalign(&data, 64, std::max<size_t>(bytes, 1))) {
    throw std::bad_alloc();
  }
  return {data, nullptr};
}

void Host::free_scratch(Block block) noexcept { std::free(block.data); }

}  // namespace portable::internal
