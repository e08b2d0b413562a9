// Finds the longest token that starts a text, in one step for each byte.

#ifndef EXAMPLES_WORDPIECE_CC_TRIE_H_
#define EXAMPLES_WORDPIECE_CC_TRIE_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace wordpiece {

inline constexpr int32_t kNoToken = -1;

// A double-array trie: a node's child for a byte lies at its `base` plus that
// byte, and is real if it names the node as its parent.
class Trie {
 public:
  struct Token {
    std::string_view text;
    int32_t id;
  };

  // Of equal tokens, the one with the highest id counts.
  explicit Trie(std::vector<Token> tokens);

  // Moves `at` past the longest token that is not empty, and returns its id.
  int32_t ReadLongest(const char*& at, const char* end) const {
    int32_t id = kNoToken, node = kRoot;
    const char* token_end = at;
    for (const char* next = at; next < end;) {
      const int32_t child = nodes_[node].base + uint8_t(*next++);
      if (nodes_[child].parent != node) break;
      node = child;
      const bool is_token = nodes_[node].id != kNoToken;
      id = is_token ? nodes_[node].id : id;
      token_end = is_token ? next : token_end;
    }
    at = token_end;
    return id;
  }

 private:
  static constexpr int32_t kRoot = 0, kFree = -1;

  struct Node {
    int32_t base = 0, parent = kFree, id = kNoToken;
  };

  int32_t FindBase(const std::vector<uint8_t>& bytes, int32_t& first_free);

  // It reaches 256 past every base, so that a step needs no check of its size.
  std::vector<Node> nodes_;
};

}  // namespace wordpiece

#endif  // EXAMPLES_WORDPIECE_CC_TRIE_H_
