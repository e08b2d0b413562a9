// Errors. An op throws one, and its caller gets the framework's own kind.

#ifndef PORTABLE_ERRORS_H_
#define PORTABLE_ERRORS_H_

#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace portable {

// These are the canonical status codes, with their usual numbers.
enum class Code {
  kCancelled = 1,
  kUnknown,
  kInvalidArgument,
  kDeadlineExceeded,
  kNotFound,
  kAlreadyExists,
  kPermissionDenied,
  kResourceExhausted,
  kFailedPrecondition,
  kAborted,
  kOutOfRange,
  kUnimplemented,
  kInternal,
  kUnavailable,
  kDataLoss,
  kUnauthenticated,
};

class Dim;
class Shape;

namespace internal {

void append_value(std::string& text, std::string_view value);
void append_value(std::string& text, int64_t value);
void append_value(std::string& text, uint64_t value);
void append_value(std::string& text, double value);
void append_value(std::string& text, const Dim& value);
void append_value(std::string& text, const Shape& value);

// These find whatever a range-based `for` takes.
using std::begin;
template <typename T, typename = void>
constexpr bool kIsContainer = false;
template <typename T>
constexpr bool
    kIsContainer<T, decltype(void(begin(std::declval<const T&>())))> = true;

template <typename T>
void append(std::string& text, const T& value) {
  if constexpr (std::is_same_v<T, Dim> || std::is_same_v<T, Shape>) {
    append_value(text, value);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    append_value(text, std::string_view(value));
  } else if constexpr (std::is_same_v<T, char>) {
    text += value;
  } else if constexpr (std::is_unsigned_v<T>) {
    append_value(text, static_cast<uint64_t>(value));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    append_value(text, static_cast<int64_t>(value));
  } else if constexpr (std::is_convertible_v<T, double>) {
    append_value(text, static_cast<double>(value));
  } else if constexpr (!kIsContainer<T>) {
    static_assert(kIsContainer<T>,
                  "The parts of a message are text, numbers, shapes and "
                  "containers of them.");
  } else {
    const char* separator = "";
    text += '[';
    for (const auto& element : value) {
      text += std::exchange(separator, ", ");
      append(text, element);
    }
    text += ']';
  }
}

// Refers to one part of a message, whatever its type. So the code that joins
// the parts is compiled once, and not again for each check.
struct MessagePart {
  template <typename T>
  MessagePart(const T& part)
      : value((const void*)&part), append_to(append_erased<T>) {}
  MessagePart(const char* text) : value(text), append_to(append_text) {}

  template <typename T>
  static void append_erased(std::string& text, const void* value) {
    append(text, *static_cast<const T*>(value));
  }
  static void append_text(std::string& text, const void* value);

  const void* value;
  void (*append_to)(std::string& text, const void* value);
};

std::string join(std::initializer_list<MessagePart> parts);

}  // namespace internal

class Error : public std::exception {
 public:
  // The parts of the message are text, numbers, shapes and containers of them.
  template <typename... Parts>
  explicit Error(Code code, const Parts&... parts)
      : code_(code), message_(internal::join({parts...})) {}

  Code code() const { return code_; }
  const char* what() const noexcept override;

 private:
  Code code_;
  std::string message_;
};

template <Code kCode>
class ErrorOf : public Error {
 public:
  template <typename... Parts>
  explicit ErrorOf(const Parts&... parts) : Error(kCode, parts...) {}
};

using Cancelled = ErrorOf<Code::kCancelled>;
using Unknown = ErrorOf<Code::kUnknown>;
using InvalidArgument = ErrorOf<Code::kInvalidArgument>;
using DeadlineExceeded = ErrorOf<Code::kDeadlineExceeded>;
using NotFound = ErrorOf<Code::kNotFound>;
using AlreadyExists = ErrorOf<Code::kAlreadyExists>;
using PermissionDenied = ErrorOf<Code::kPermissionDenied>;
using ResourceExhausted = ErrorOf<Code::kResourceExhausted>;
using FailedPrecondition = ErrorOf<Code::kFailedPrecondition>;
using Aborted = ErrorOf<Code::kAborted>;
using OutOfRange = ErrorOf<Code::kOutOfRange>;
using Unimplemented = ErrorOf<Code::kUnimplemented>;
using Internal = ErrorOf<Code::kInternal>;
using Unavailable = ErrorOf<Code::kUnavailable>;
using DataLoss = ErrorOf<Code::kDataLoss>;
using Unauthenticated = ErrorOf<Code::kUnauthenticated>;

namespace internal {

// This is out of line, so that a check adds only a test to a loop.
template <typename E, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw E(parts...);
}

}  // namespace internal

// Throws an E with this message, unless the condition holds.
template <typename E = InvalidArgument, typename... Parts>
void check(bool condition, const Parts&... message) {
  if (!condition) internal::fail<E>(message...);
}

}  // namespace portable

#endif  // PORTABLE_ERRORS_H_
