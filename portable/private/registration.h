// The macro PORTABLE_OP.

#ifndef PORTABLE_PRIVATE_REGISTRATION_H_
#define PORTABLE_PRIVATE_REGISTRATION_H_

#include "portable/private/binding.h"
#include "portable/private/declaration_mistakes.h"

// GCC then reports a mistake at the author's line, and quotes no macro.
#pragma GCC system_header

// The assertion is outside any template, so no trace of instantiations follows.
#define PORTABLE_REFUSE(binding, name, message)                           \
  static_assert(binding::is_free_of(::portable::internal::Mistake::name), \
                message);

#define PORTABLE_NUMBERED(kind, number, ...) \
  PORTABLE_DEFINE(kind, number, __VA_ARGS__)
#define PORTABLE_DEFINE(kind, number, ...)                                \
  static constexpr auto portable_op_##number = (__VA_ARGS__);             \
  PORTABLE_EACH_MISTAKE(PORTABLE_REFUSE,                                  \
                        ::portable::internal::kind<portable_op_##number>) \
  [[maybe_unused]] static const bool portable_op_is_known_##number =      \
      ::portable::internal::kind<portable_op_##number>::announce()

// Registers the op that a portable::Op declares. Use it outside any function.
#define PORTABLE_OP(...) PORTABLE_NUMBERED(Binding, __COUNTER__, __VA_ARGS__)

#endif  // PORTABLE_PRIVATE_REGISTRATION_H_
