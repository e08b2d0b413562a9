// Registrations of the ops that are linked in, for an app's resolver.

#include "portable/lite/adapter.h"
#include "portable/lite/kernels.h"
#include "portable/private/signature.h"

namespace portable::internal {
namespace lite {
namespace {

Registration registrations[kSlots];

template <int kSlot>
struct Init {
  static void* call(LiteContext*, const char* options, size_t size) {
    return new_kernel(*op_in_slot(kSlot), {options, options ? size : 0},
                      nullptr);
  }
};

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const char c : name) {
    if (is_between(c, 'A', 'Z')) letters += char(c - 'A' + 'a');
    if (is_between(c, 'a', 'z') || is_between(c, '0', '9')) letters += c;
  }
  return letters;
}

}  // namespace

int slot_for(std::string_view name) {
  if (is_op_name(name)) return slot_of(name);
  int found = -1;
  for (int slot = 0; const OpInfo* op = op_in_slot(slot); ++slot) {
    if (letters_of(op->names.op) != letters_of(name)) continue;
    if (found >= 0) return -1;
    found = slot;
  }
  return found;
}

}  // namespace lite

void accept_op(const OpInfo& op, int slot) noexcept {
  lite::registrations[slot] =
      lite::registration_with(function_of_slot<lite::Init>(slot), op.names.op);
}

void refuse_op(const OpInfo& op, const char* reason) noexcept {
  say_left_out(op, reason);
}

}  // namespace portable::internal

const char* portable_lite_op_name(int index) {
  const auto* op = portable::internal::op_in_slot(index);
  return op ? op->names.op : nullptr;
}

const TfLiteRegistration* portable_lite_registration(const char* name) {
  const int slot = name ? portable::internal::lite::slot_for(name) : -1;
  if (slot < 0) return nullptr;
  return reinterpret_cast<TfLiteRegistration*>(
      &portable::internal::lite::registrations[slot]);
}
