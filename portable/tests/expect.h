// The least that a test needs, since the build downloads no framework.

#ifndef PORTABLE_TESTS_EXPECT_H_
#define PORTABLE_TESTS_EXPECT_H_

#include <string>

#include "portable/errors.h"
#include "portable/shape.h"

namespace portable::tests {

bool add_test(const char* name, void (*body)());
void report(const char* file, int line, const std::string& problem);
// Describes the exception that is being handled, as an adapter would see it.
std::string current_error();

// Spells values as an op's error message does.
template <typename... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  (internal::append(result, parts), ...);
  return result;
}

template <typename A, typename B>
void expect_equal(const char* file, int line, const char* code, const A& actual,
                  const B& expected) {
  if (!(actual == expected)) {
    report(file, line, text(code, " is ", actual, ", and not ", expected));
  }
}

template <typename Body>
std::string error_of(const Body& body) {
  try {
    body();
  } catch (...) {
    return current_error();
  }
  return "no error";
}

}  // namespace portable::tests

#define TEST(name)                              \
  void name();                                  \
  [[maybe_unused]] const bool name##Added =     \
      ::portable::tests::add_test(#name, name); \
  void name()

#define EXPECT_EQ(actual, expected) \
  ::portable::tests::expect_equal(__FILE__, __LINE__, #actual, actual, expected)

#define EXPECT(...) EXPECT_EQ(static_cast<bool>(__VA_ARGS__), true)

#define EXPECT_TEXT(value, expected)                          \
  ::portable::tests::expect_equal(__FILE__, __LINE__, #value, \
                                  ::portable::tests::text(value), expected)

// `expected` is the code's name and the whole message: "Internal: It broke."
#define EXPECT_ERROR(expression, expected)                                 \
  ::portable::tests::expect_equal(                                         \
      __FILE__, __LINE__, "The error of " #expression,                     \
      ::portable::tests::error_of([&] { static_cast<void>(expression); }), \
      expected)

#endif  // PORTABLE_TESTS_EXPECT_H_
