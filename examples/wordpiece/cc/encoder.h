// Turns a text into ids: it finds the words, and has the vocabulary split them.

#ifndef EXAMPLES_WORDPIECE_CC_ENCODER_H_
#define EXAMPLES_WORDPIECE_CC_ENCODER_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "examples/wordpiece/cc/characters.h"
#include "examples/wordpiece/cc/trie.h"
#include "examples/wordpiece/cc/vocabulary.h"

namespace wordpiece {

class Encoder {
 public:
  // Throws if the vocabulary lacks one of the tokens.
  Encoder(const Vocabulary& vocabulary, bool lowercase,
          std::string_view unknown_token,
          const std::vector<std::string>& special_tokens);

  // Appends to `ids`. Several threads may call it at once.
  void Encode(std::string_view text, std::vector<int32_t>& ids) const;

 private:
  const Trie::Token* SpecialTokenAt(std::string_view text, size_t at) const;
  void EncodePlain(std::string_view text, std::vector<int32_t>& ids) const;
  void EncodeWord(std::string_view word, std::vector<int32_t>& ids) const;

  const Vocabulary& vocabulary_;
  const Characters& characters_;
  const int32_t unknown_;
  std::vector<Trie::Token> special_tokens_;  // Longest first.
  std::array<bool, 256> starts_special_token_ = {};
};

}  // namespace wordpiece

#endif  // EXAMPLES_WORDPIECE_CC_ENCODER_H_
