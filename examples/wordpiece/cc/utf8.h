// Reading UTF-8. It is inline, as a call for each character would be slow.

#ifndef EXAMPLES_WORDPIECE_CC_UTF8_H_
#define EXAMPLES_WORDPIECE_CC_UTF8_H_

#include <cstdint>

namespace wordpiece {

inline constexpr int32_t kNotUtf8 = -1;

inline bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

// Moves `at`, which is before `end`, past a character and returns its code
// point. If there is no valid one, it moves past one byte and gives kNotUtf8.
inline int32_t ReadCodePoint(const char*& at, const char* end) {
  const uint8_t lead = *at++;
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return kNotUtf8;
  const int rest = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  if (end - at < rest) return kNotUtf8;
  int32_t code = lead & (0x3F >> rest);
  for (int i = 0; i < rest; ++i) {
    if (!IsContinuation(at[i])) return kNotUtf8;
    code = code << 6 | (at[i] & 0x3F);
  }
  constexpr int32_t kLeast[] = {0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kLeast[rest] || code > 0x10FFFF || is_surrogate) return kNotUtf8;
  at += rest;
  return code;
}

}  // namespace wordpiece

#endif  // EXAMPLES_WORDPIECE_CC_UTF8_H_
