// The op's state: the tokens of a file such as BERT's vocab.txt.

#ifndef EXAMPLES_WORDPIECE_CC_VOCABULARY_H_
#define EXAMPLES_WORDPIECE_CC_VOCABULARY_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "examples/wordpiece/cc/trie.h"

namespace wordpiece {

class Vocabulary {
 public:
  // Each line is a token, whose id is the line's number, from 0.
  explicit Vocabulary(std::string_view file);

  // It returns kNoToken if there is none.
  int32_t IdOf(std::string_view token) const;

  // Appends the ids of a word's pieces, or `unknown` if they cannot spell it.
  void Split(std::string_view word, int32_t unknown,
             std::vector<int32_t>& ids) const {
    const size_t before = ids.size();
    const char *at = word.data(), *end = at + word.size();
    for (const Trie* pieces = &first_pieces_; at < end;
         pieces = &later_pieces_) {
      const int32_t id = pieces->ReadLongest(at, end);
      if (id == kNoToken) {
        ids.resize(before);
        ids.push_back(unknown);
        return;
      }
      ids.push_back(id);
    }
  }

 private:
  explicit Vocabulary(const std::vector<Trie::Token>& tokens);

  Trie first_pieces_;
  Trie later_pieces_;  // The tokens that start with ##, without that.
};

}  // namespace wordpiece

#endif  // EXAMPLES_WORDPIECE_CC_VOCABULARY_H_
