#include "examples/wordpiece/cc/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "examples/wordpiece/cc/utf8.h"

namespace wordpiece {
namespace {

// The basic plane, which holds nearly all text but emoji.
constexpr int32_t kCommonCodes = 0x10000;
constexpr int32_t kReplacementCharacter = 0xFFFD;

bool IsSpace(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return code == '\t' || code == '\n' || code == '\r' ||
         category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

bool IsControl(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_CO || category == UTF8PROC_CATEGORY_CS;
}

// BERT counts ASCII's symbols too, such as $ and +.
bool IsPunctuation(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const auto last = code < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO;
  return category >= UTF8PROC_CATEGORY_PC && category <= last;
}

bool IsChinese(int32_t code) {
  // These are the ranges of the package tokenizers, without 2B820 to 2B91F.
  constexpr std::pair<int32_t, int32_t> kBlocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
      {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
      {0x2F800, 0x2FA1F}};
  return std::any_of(std::begin(kBlocks), std::end(kBlocks), [&](auto block) {
    return code >= block.first && code <= block.second;
  });
}

void Append(int32_t code, Character& character) {
  utf8proc_uint8_t bytes[4];
  const size_t size = utf8proc_encode_char(code, bytes);
  if (character.size + size > sizeof(character.bytes)) return;
  std::copy_n(bytes, size, character.bytes + character.size);
  character.size += size;
  // The normal form decides, as stripping turns "not equal" into =.
  if (IsPunctuation(code)) character.role = Role::kAlone;
}

void AppendUncased(int32_t code, Character& character) {
  constexpr utf8proc_ssize_t kMostParts = 4;
  utf8proc_int32_t parts[kMostParts];
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      code, parts, kMostParts, UTF8PROC_DECOMPOSE, nullptr);
  for (int i = 0; i < std::min(count, kMostParts); ++i) {
    if (utf8proc_category(parts[i]) != UTF8PROC_CATEGORY_MN) {
      Append(utf8proc_tolower(parts[i]), character);
    }
  }
}

}  // namespace

const Characters& Characters::Get(bool lowercase) {
  // It is never destroyed, as calls may run while the process ends.
  if (lowercase) {
    static const auto* uncased = new Characters(true);
    return *uncased;
  }
  static const auto* cased = new Characters(false);
  return *cased;
}

Characters::Characters(bool lowercase)
    : lowercase_(lowercase), common_(kCommonCodes) {
  for (int32_t code = 0; code < kCommonCodes; ++code) {
    common_[code] = Describe(code);
    if (code < 0x80 && common_[code].role == Role::kInWord) {
      ascii_in_word_[code] = common_[code].bytes[0];
    }
  }
}

Character Characters::Describe(int32_t code) const {
  constexpr Character kDropped = {{}, 0, Role::kDropped};
  if (code == kNotUtf8 || code == kReplacementCharacter) return kDropped;
  if (IsSpace(code)) return {{}, 0, Role::kSpace};
  if (IsControl(code)) return kDropped;
  Character character = {{}, 0, IsChinese(code) ? Role::kAlone : Role::kInWord};
  lowercase_ ? AppendUncased(code, character) : Append(code, character);
  return character.size ? character : kDropped;
}

}  // namespace wordpiece
