// Moves errors between exceptions and TF_Status.

#include <cstdio>
#include <cstring>

#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

// The bytes in the UTF-8 character at `text`, or 0 if it is not one.
int character_size(const unsigned char* text) {
  const int lead = text[0];
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const int size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  const int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  bool is_valid = lowest <= text[1] && text[1] <= highest;
  for (int i = 2; is_valid && i < size; ++i) is_valid = text[i] >> 6 == 2;
  return is_valid ? size : 0;
}

}  // namespace

void throw_if_failed(const TF_Status* status) {
  if (const int code = TF_GetCode(status))
    throw Error(Code(code), TF_Message(status));
}

void set_to_current_failure(TF_Status* status) noexcept {
  const Failure failure = current_failure();
  // Python raises UnicodeDecodeError in place of an error that is not UTF-8.
  char message[4096] = {};
  auto* from = reinterpret_cast<const unsigned char*>(failure.message);
  for (char* to = message; *from && to + 5 < std::end(message);
       to += std::strlen(to)) {
    if (const int size = character_size(from)) {
      std::memcpy(to, std::exchange(from, from + size), size);
    } else {
      std::snprintf(to, 5, "\\x%02x", *from++);
    }
  }
  TF_SetStatus(status, static_cast<int>(failure.code), message);
}

}  // namespace portable::internal::tf
