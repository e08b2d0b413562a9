#include "portable/private/registry.h"

namespace portable::internal {
namespace {

const OpInfo* registered[kSlots];
int registered_count;

}  // namespace

const OpInfo* op_in_slot(int slot) {
  return 0 <= slot && slot < registered_count ? registered[slot] : nullptr;
}

int slot_of(std::string_view name) {
  for (int slot = 0; slot < registered_count; ++slot) {
    if (name == registered[slot]->names.op) return slot;
  }
  return -1;
}

const OpInfo* find_op(std::string_view name) {
  return op_in_slot(slot_of(name));
}

const OpInfo& require_op(std::string_view name) {
  const OpInfo* op = find_op(name);
  check<NotFound>(op != nullptr, "This library has no op ", name, ".");
  return *op;
}

void register_op(const OpInfo& op) noexcept {
  static_assert(kSlots == 256);
  if (registered_count == kSlots) {
    refuse_op(op, "A library holds at most 256 portable ops. Split it.");
  } else if (find_op(op.names.op)) {
    refuse_op(op, "Two PORTABLE_OPs have this name. Rename one.");
  } else {
    registered[registered_count++] = &op;
    accept_op(op, registered_count - 1);
  }
}

}  // namespace portable::internal
