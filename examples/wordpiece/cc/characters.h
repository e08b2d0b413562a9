// What BERT's rules make of each character.

#ifndef EXAMPLES_WORDPIECE_CC_CHARACTERS_H_
#define EXAMPLES_WORDPIECE_CC_CHARACTERS_H_

#include <array>
#include <cstdint>
#include <vector>

namespace wordpiece {

enum class Role : uint8_t {
  kDropped,  // A control character, or an accent that is stripped.
  kSpace,
  kInWord,
  kAlone,  // Punctuation or a Chinese character, which is a word by itself.
};

struct Character {
  // Its normal form, in UTF-8. A Hangul syllable becomes up to three letters.
  char bytes[14];
  uint8_t size;
  Role role;
};

class Characters {
 public:
  // With `lowercase`, accents are stripped too.
  static const Characters& Get(bool lowercase);

  // `code` may be kNotUtf8.
  Character operator[](int32_t code) const {
    return uint32_t(code) < common_.size() ? common_[code] : Describe(code);
  }

  // The normal form of an ASCII character that is part of a word, or else 0.
  char AsciiInWord(uint8_t byte) const { return ascii_in_word_[byte]; }

 private:
  explicit Characters(bool lowercase);
  Character Describe(int32_t code) const;

  const bool lowercase_;
  std::vector<Character> common_;
  std::array<char, 256> ascii_in_word_ = {};
};

}  // namespace wordpiece

#endif  // EXAMPLES_WORDPIECE_CC_CHARACTERS_H_
