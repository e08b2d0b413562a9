// The elements of a string tensor. Their layout is part of TensorFlow's C ABI,
// but the functions that use it are inline, or missing from some versions.

#include <cstdlib>
#include <cstring>
#include <new>

#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void*) == 8,
              "Portable ops need a 64-bit, little-endian TensorFlow.");

// The two low bits of the first byte give the form. The length lies above them,
// in one byte if the text is inline, in four if it is at an offset, or in
// eight.
enum Form { kInline, kOwned, kAtOffset, kBorrowed };

struct Element {
  uint64_t head;
  union {
    uint64_t capacity;
    const char* borrowed;
  };
  char* owned;
};

constexpr size_t kMaxInline = sizeof(Element) - 2;

std::string_view read(const Element& element) {
  const char* start = reinterpret_cast<const char*>(&element);
  switch (element.head & 3) {
    case kInline:
      return {start + 1, (element.head & 0xFF) >> 2};
    case kOwned:
      return {element.owned, element.head >> 2};
    case kAtOffset:
      return {start + (element.head >> 32), (element.head & 0xFFFFFFFF) >> 2};
    default:
      return {element.borrowed, element.head >> 2};
  }
}

// A new tensor's elements are empty, so there is nothing to free.
void write(const std::string& text, Element& element) {
  char* destination = reinterpret_cast<char*>(&element) + 1;
  if (text.size() <= kMaxInline) {
    element.head = text.size() << 2 | kInline;
  } else {
    // TensorFlow calls free() on it.
    destination = static_cast<char*>(std::malloc(text.size() + 1));
    if (!destination) throw std::bad_alloc();
    element = {text.size() << 2 | kOwned, {text.size()}, destination};
  }
  std::memcpy(destination, text.c_str(), text.size() + 1);
}

}  // namespace

std::vector<std::string_view> read_strings(const void* tensor, int64_t size) {
  std::vector<std::string_view> strings(size);
  for (int64_t i = 0; i < size; ++i)
    strings[i] = read(static_cast<const Element*>(tensor)[i]);
  return strings;
}

void write_strings(const std::vector<std::string>& strings, void* tensor) {
  Element* element = static_cast<Element*>(tensor);
  for (const std::string& text : strings) write(text, *element++);
}

}  // namespace portable::internal::tf
