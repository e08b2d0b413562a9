#include "portable/errors.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <new>
#include <stdexcept>

#include "portable/private/node.h"

namespace portable {

const char* Error::what() const noexcept { return message_.c_str(); }

namespace internal {
namespace {

template <typename Number>
void append_number(std::string& text, const char* format, Number value) {
  char digits[32];
  text.append(digits, std::snprintf(digits, sizeof(digits), format, value));
}

// Returns the size of the UTF-8 character at `text`, or 0 if it is invalid.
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

void MessagePart::append_text(std::string& text, const void* value) {
  text += static_cast<const char*>(value);
}

std::string join(std::initializer_list<MessagePart> parts) {
  std::string text;
  for (const MessagePart& part : parts) part.append_to(text, part.value);
  return text;
}

Printable::Printable(const char* message) noexcept {
  auto* from = reinterpret_cast<const unsigned char*>(message);
  for (char* to = text; *from && to + 5 < std::end(text);
       to += std::strlen(to)) {
    if (const int size = character_size(from)) {
      std::memcpy(to, std::exchange(from, from + size), size);
    } else {
      std::snprintf(to, 5, "\\x%02x", *from++);
    }
  }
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
