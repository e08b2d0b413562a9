// The ops that are linked into this library.

#ifndef PORTABLE_PRIVATE_REGISTRY_H_
#define PORTABLE_PRIVATE_REGISTRY_H_

#include <string_view>
#include <utility>

#include "portable/private/op_info.h"
#include "portable/private/system.h"

namespace portable::internal {

// Frameworks pass their callbacks no pointer of ours. So each op takes a slot,
// for which an adapter has functions of its own.
inline constexpr int kSlots = 256;

const OpInfo* op_in_slot(int slot);  // Returns null if there is none.
int slot_of(std::string_view name);  // Returns -1 if there is none.
const OpInfo* find_op(std::string_view name);
const OpInfo& require_op(std::string_view name);

// Returns a copy that lasts as long as the library, which is never unloaded.
const OpInfo& with_names(const OpInfo& op, const Names& names);

bool has_gpu_kernels();
// Returns whether each call of the op on a GPU fits in a CUDA graph.
bool is_capturable(const OpInfo& op);
// Returns whether it has one for all dtypes after those that are chosen.
bool has_gpu_kernel_for_all(const OpInfo& op, List<DType> chosen = {});
// Returns null if the op has no GPU kernel for these dtypes.
ComputeFunction gpu_compute_for(const OpInfo& op, const List<DType>& dtypes);

template <template <int> typename PerSlot, int... kSlot>
auto function_of_slot(int slot, std::integer_sequence<int, kSlot...>) {
  static constexpr decltype(&PerSlot<0>::call) kAll[] = {
      PerSlot<kSlot>::call...};
  return kAll[slot];
}

// Returns PerSlot<slot>::call.
template <template <int> typename PerSlot>
auto function_of_slot(int slot) {
  return function_of_slot<PerSlot>(slot,
                                   std::make_integer_sequence<int, kSlots>());
}

// The adapter that is linked in defines these. One of them is called for each
// op, as the library loads.
void accept_op(const OpInfo& op, int slot) noexcept;
void refuse_op(const OpInfo& op, const char* reason) noexcept;

// This serves as refuse_op where the build of TensorFlow's library, from the
// same sources, has failed already.
void say_left_out(const OpInfo& op, const char* reason) noexcept;

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_REGISTRY_H_
