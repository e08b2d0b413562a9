#include "examples/wordpiece/cc/trie.h"

#include <algorithm>
#include <tuple>

namespace wordpiece {
namespace {

constexpr int32_t kByteValues = 256;
// Gaps further back are given up, so that building takes linear time.
constexpr int32_t kSearchedNodes = 4 * kByteValues;

// The sorted tokens from `begin` to `end` share `depth` bytes, which lead to
// `node`.
struct Branch {
  int32_t node;
  size_t depth, begin, end;
};

}  // namespace

Trie::Trie(std::vector<Token> tokens) : nodes_(2 * kByteValues) {
  std::sort(tokens.begin(), tokens.end(), [](const Token& a, const Token& b) {
    return std::tie(a.text, a.id) < std::tie(b.text, b.id);
  });
  int32_t first_free = kByteValues;  // No base is then negative.
  std::vector<uint8_t> bytes;
  std::vector<size_t> starts;
  // A long token would overflow the stack of a recursion.
  std::vector<Branch> pending = {{kRoot, 0, 0, tokens.size()}};
  while (!pending.empty()) {
    const auto [node, depth, begin, end] = pending.back();
    pending.pop_back();
    bytes.clear();
    starts.clear();
    for (size_t i = begin; i < end; ++i) {
      const std::string_view text = tokens[i].text;
      if (text.size() == depth) {
        nodes_[node].id = tokens[i].id;
      } else if (bytes.empty() || bytes.back() != uint8_t(text[depth])) {
        bytes.push_back(text[depth]);
        starts.push_back(i);
      }
    }
    if (bytes.empty()) continue;
    starts.push_back(end);
    const int32_t base = FindBase(bytes, first_free);
    nodes_[node].base = base;
    for (size_t i = 0; i < bytes.size(); ++i) {
      nodes_[base + bytes[i]].parent = node;
      pending.push_back({base + bytes[i], depth + 1, starts[i], starts[i + 1]});
    }
  }
}

// A base at which each of the ascending `bytes` meets a free node.
int32_t Trie::FindBase(const std::vector<uint8_t>& bytes, int32_t& first_free) {
  const auto is_free = [&](size_t node) {
    return node >= nodes_.size() || nodes_[node].parent == kFree;
  };
  first_free = std::max(first_free, int32_t(nodes_.size()) - kSearchedNodes);
  while (!is_free(first_free)) ++first_free;
  int32_t base = first_free - bytes[0];
  const auto fits = [&](uint8_t byte) { return is_free(base + byte); };
  while (!std::all_of(bytes.begin(), bytes.end(), fits)) ++base;
  nodes_.resize(std::max<size_t>(nodes_.size(), base + kByteValues));
  return base;
}

}  // namespace wordpiece
