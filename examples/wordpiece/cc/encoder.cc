#include "examples/wordpiece/cc/encoder.h"

#include <algorithm>
#include <cstring>

#include "examples/wordpiece/cc/utf8.h"
#include "portable/errors.h"

namespace wordpiece {
namespace {

namespace op = portable;

// A longer word is unknown, as in BERT. That also keeps the time linear.
constexpr size_t kMostCharacters = 100;
// So many bytes are too many characters, so a word's rest need not be kept.
constexpr size_t kTooManyBytes = 4 * kMostCharacters + 1;

bool IsTooLong(std::string_view word) {
  if (word.size() <= kMostCharacters) return false;
  if (word.size() >= kTooManyBytes) return true;
  const size_t later = std::count_if(word.begin(), word.end(), IsContinuation);
  return word.size() - later > kMostCharacters;
}

int32_t RequiredId(const Vocabulary& vocabulary, std::string_view token,
                   std::string_view argument) {
  const int32_t id = vocabulary.IdOf(token);
  op::check(id != kNoToken, "No line holds the token '", token,
            "'. Add it to the file, which needs one token on each line, or "
            "change ",
            argument, ".");
  return id;
}

}  // namespace

Encoder::Encoder(const Vocabulary& vocabulary, bool lowercase,
                 std::string_view unknown_token,
                 const std::vector<std::string>& special_tokens)
    : vocabulary_(vocabulary),
      characters_(Characters::Get(lowercase)),
      unknown_(RequiredId(vocabulary, unknown_token, "unknown_token")) {
  for (const std::string& token : special_tokens) {
    special_tokens_.push_back(
        {token, RequiredId(vocabulary, token, "special_tokens")});
    starts_special_token_[uint8_t(token[0])] = true;
  }
  std::sort(special_tokens_.begin(), special_tokens_.end(),
            [](auto& a, auto& b) { return a.text.size() > b.text.size(); });
}

void Encoder::Encode(std::string_view text, std::vector<int32_t>& ids) const {
  size_t done = 0;
  for (size_t at = 0; !special_tokens_.empty() && at < text.size();) {
    if (const Trie::Token* token = SpecialTokenAt(text, at)) {
      EncodePlain(text.substr(done, at - done), ids);
      ids.push_back(token->id);
      done = at += token->text.size();
    } else {
      ++at;
    }
  }
  EncodePlain(text.substr(done), ids);
}

const Trie::Token* Encoder::SpecialTokenAt(std::string_view text,
                                           size_t at) const {
  if (!starts_special_token_[uint8_t(text[at])]) return nullptr;
  for (const Trie::Token& token : special_tokens_) {
    if (text.substr(at, token.text.size()) == token.text) return &token;
  }
  return nullptr;
}

void Encoder::EncodePlain(std::string_view text,
                          std::vector<int32_t>& ids) const {
  char word[kTooManyBytes + sizeof(Character::bytes)];
  size_t size = 0;
  for (const char *at = text.data(), *end = at + text.size(); at < end;) {
    if (const char letter = characters_.AsciiInWord(*at)) {
      word[size] = letter;
      size = std::min(size + 1, kTooManyBytes);
      ++at;
      continue;
    }
    const Character character = characters_[ReadCodePoint(at, end)];
    if (character.role == Role::kInWord || character.role == Role::kDropped) {
      // A copy of a fixed size needs no call.
      std::memcpy(word + size, character.bytes, sizeof(character.bytes));
      size = std::min(size + character.size, kTooManyBytes);
      continue;
    }
    if (size) EncodeWord({word, size}, ids);
    size = 0;
    if (character.role == Role::kAlone) {
      EncodeWord({character.bytes, character.size}, ids);
    }
  }
  if (size) EncodeWord({word, size}, ids);
}

void Encoder::EncodeWord(std::string_view word,
                         std::vector<int32_t>& ids) const {
  if (IsTooLong(word)) return ids.push_back(unknown_);
  vocabulary_.Split(word, unknown_, ids);
}

}  // namespace wordpiece
