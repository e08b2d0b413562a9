// A node's settings and shapes as a stream of int64 numbers, for Python and for
// a compiled program.
//
// A list is its length and then its items. An attribute is a list, in which a
// float or a double is its bits, and a string is a list of bytes. A shape is a
// list, where -1 is an unknown size or length, and a size may be a formula. An
// input that decides a shape has its values after its shape, as a list in which
// INT64_MIN is an unknown one. A state has a flag there and, if that is set,
// its attributes.

#ifndef PORTABLE_PRIVATE_SERIALIZATION_H_
#define PORTABLE_PRIVATE_SERIALIZATION_H_

#include <string_view>
#include <vector>

#include "portable/private/node.h"

namespace portable::internal {

using Serialized = std::vector<int64_t>;

// Holds the struct's attributes, and then each length that is none of them.
struct Attributes {
  Lengths lengths(const OpInfo& op) const;

  std::vector<AttrValue> values;
};

// The result is in the order of Attributes.
std::vector<std::pair<std::string, AttrType>> attribute_types(const OpInfo& op);

Attributes read_attributes(const OpInfo& op, const int64_t*& cursor);
void write_text(std::string_view text, Serialized& numbers);
void write_attribute(const AttrValue& value, Serialized& numbers);
Shape read_shape(const int64_t*& cursor);
void write_shape(const Shape& shape, Serialized& numbers);

// A Reply gets a result, or else an error.
using Reply = void (*)(const int64_t* numbers, int64_t count,
                       const char* error);

template <typename Write>
void reply_with(Reply reply, const Write& write) noexcept {
  try {
    Serialized numbers;
    write(numbers);
    reply(numbers.data(), numbers.size(), nullptr);
  } catch (...) {
    reply(nullptr, 0, current_failure().message);
  }
}

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_SERIALIZATION_H_
