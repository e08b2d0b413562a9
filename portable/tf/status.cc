// Moves errors between exceptions and TF_Status.

#include "portable/tf/adapter.h"

namespace portable::internal::tf {

void throw_if_failed(const TF_Status* status) {
  if (const int code = TF_GetCode(status))
    throw Error(Code(code), TF_Message(status));
}

void set_to_current_failure(TF_Status* status) noexcept {
  const auto [code, message] = current_failure();
  TF_SetStatus(status, static_cast<int>(code), Printable(message).text);
}

}  // namespace portable::internal::tf
