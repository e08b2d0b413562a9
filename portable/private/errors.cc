#include "portable/errors.h"

#include <cinttypes>
#include <cstdio>
#include <new>
#include <stdexcept>

#include "portable/private/runtime.h"

namespace portable {

const char* Error::what() const noexcept { return message_.c_str(); }

namespace internal {
namespace {

template <typename Number>
void append_number(std::string& text, const char* format, Number value) {
  char digits[32];
  text.append(digits, std::snprintf(digits, sizeof(digits), format, value));
}

}  // namespace

void append_value(std::string& text, std::string_view value) {
  // A message passes through C strings, which a zero would end.
  for (const char byte : value) {
    byte == '\0' ? text.append("\\0") : text.append(1, byte);
  }
}

void append_value(std::string& text, int64_t value) {
  append_number(text, "%" PRId64, value);
}

void append_value(std::string& text, uint64_t value) {
  append_number(text, "%" PRIu64, value);
}

void append_value(std::string& text, double value) {
  append_number(text, "%g", value);
}

Failure current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::bad_alloc&) {
    return {Code::kResourceExhausted, "The op ran out of memory."};
  } catch (const std::invalid_argument& error) {
    return {Code::kInvalidArgument, error.what()};
  } catch (const std::out_of_range& error) {
    return {Code::kOutOfRange, error.what()};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  } catch (const NotKnownYet&) {
    return {Code::kInternal, "The op used the value of an unknown size."};
  } catch (...) {
    return {Code::kUnknown,
            "The op threw something that is no std::exception."};
  }
}

}  // namespace internal
}  // namespace portable
