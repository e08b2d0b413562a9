#include "portable/private/executor.h"

#include <algorithm>
#include <new>

#include "portable/private/system.h"

namespace portable::internal {

Block Executor::allocate_scratch(int64_t bytes) {
  void* data = allocate_aligned(std::max<size_t>(bytes, 1));
  if (!data) throw std::bad_alloc();
  return {data, nullptr};
}

void Executor::free_scratch(Block block) noexcept { free_aligned(block.data); }

}  // namespace portable::internal
