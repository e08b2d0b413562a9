#include "examples/wordpiece/cc/vocabulary.h"

#include <algorithm>

#include "examples/wordpiece/cc/utf8.h"
#include "portable/errors.h"

namespace wordpiece {
namespace {

namespace op = portable;

// It keeps the tries' positions within 32 bits. BERT's largest has 1 MB.
constexpr size_t kMostMegabytes = 64;
constexpr std::string_view kBlanks = " \t\r\n";

bool RemovePrefix(std::string_view& text, std::string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Zeros are valid UTF-8, but are the sign of UTF-16.
bool IsUtf8Text(std::string_view text) {
  for (const char *at = text.data(), *end = at + text.size(); at < end;) {
    const int32_t code = ReadCodePoint(at, end);
    if (code == kNotUtf8 || code == 0) return false;
  }
  return true;
}

std::vector<Trie::Token> ReadTokens(std::string_view file) {
  op::check(file.size() <= kMostMegabytes << 20, "The file has more than ",
            kMostMegabytes, " MB. Give the model's vocab.txt.");
  RemovePrefix(file, "\xEF\xBB\xBF");  // The byte order mark.
  op::check(file.find_first_not_of(kBlanks) != file.npos,
            "The file is empty. Write one token on each line.");
  std::vector<Trie::Token> tokens;
  while (!file.empty()) {
    const std::string_view line = file.substr(0, file.find('\n'));
    file.remove_prefix(std::min(line.size() + 1, file.size()));
    op::check(IsUtf8Text(line), "Line ", tokens.size() + 1,
              " is not UTF-8 text. Save the file as UTF-8.");
    tokens.push_back({line.substr(0, line.find_last_not_of(kBlanks) + 1),
                      int32_t(tokens.size())});
  }
  return tokens;
}

std::vector<Trie::Token> LaterPieces(const std::vector<Trie::Token>& tokens) {
  std::vector<Trie::Token> pieces;
  for (Trie::Token token : tokens) {
    if (RemovePrefix(token.text, "##")) pieces.push_back(token);
  }
  return pieces;
}

}  // namespace

Vocabulary::Vocabulary(std::string_view file) : Vocabulary(ReadTokens(file)) {}

Vocabulary::Vocabulary(const std::vector<Trie::Token>& tokens)
    : first_pieces_(tokens), later_pieces_(LaterPieces(tokens)) {}

int32_t Vocabulary::IdOf(std::string_view token) const {
  const char *at = token.data(), *end = at + token.size();
  const int32_t id = first_pieces_.ReadLongest(at, end);
  return at == end ? id : kNoToken;
}

}  // namespace wordpiece
