#include "portable/private/executor.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "portable/private/system.h"

namespace portable::internal {

void Executor::give_token(int index, const Token& token) {
  copy(allocate_output(index, {2}, 2), token.numbers, sizeof token.numbers);
}

void Executor::copy(void* to, const void* from, int64_t bytes) {
  if (bytes) std::memcpy(to, from, bytes);
}

Block Executor::allocate_scratch(int64_t bytes) {
  void* data = allocate_aligned(std::max<size_t>(bytes, 1));
  if (!data) throw std::bad_alloc();
  return {data, nullptr};
}

void Executor::free_scratch(Block block) noexcept { free_aligned(block.data); }

}  // namespace portable::internal
