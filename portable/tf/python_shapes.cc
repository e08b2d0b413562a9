// What the Python loader calls to apply a shape rule that needs attributes.
//
// Both directions use a stream of int64 words. A list is its length and then
// its items. An attribute is a list, in which a float is its 32 bits, and a
// string is a list of bytes. A shape is a list, where -1 is an unknown size or
// length.

#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

AttrValue read_attr(const int64_t*& word, AttrKind kind) {
  AttrValue value;
  for (int64_t left = *word++; left > 0; --left) {
    const int64_t item = *word++;
    if (kind == AttrKind::kFloat) {
      value.add_float(bit_cast<float>(static_cast<uint32_t>(item)));
    } else if (kind == AttrKind::kString) {
      value.add_string(std::string(word, word + item));
      word += item;
    } else {
      value.add_int(item);
    }
  }
  return value;
}

Shape read_shape(const int64_t*& word) {
  int64_t left = *word++;
  Shape shape = left < 0 ? Shape::of_unknown_rank() : Shape();
  for (; left > 0; --left, ++word)
    shape.append(*word < 0 ? unknown : Dim(*word));
  return shape;
}

std::vector<int64_t> apply_rule(const OpInfo& op, const int64_t* word) {
  std::vector<AttrValue> attrs;
  for (const AttrType& type : op.signature.attrs)
    attrs.push_back(read_attr(word, type.kind));
  std::vector<Shape> inputs;
  for (int i = 0; i < op.names.inputs.size; ++i)
    inputs.push_back(read_shape(word));

  const State state(op, attrs);
  std::vector<int64_t> words;
  for (const Shape& shape : infer_shapes(op, &state, inputs)) {
    words.push_back(shape.has_rank() ? shape.rank() : -1);
    if (!shape.has_rank()) continue;
    for (const Dim dim : shape) words.push_back(dim.value_or(-1));
  }
  return words;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" bool portable_shape_needs_attrs(const char* name) noexcept {
  const OpInfo* op = find_op(name);
  return op && op->signature.shape_needs_attrs;
}

extern "C" bool portable_has_partial_shape(const char* name) noexcept {
  const OpInfo* op = find_op(name);
  return op && op->partial_shape;
}

// `words` has the attributes that are not types, then the inputs' shapes.
// `reply` is called once, with the outputs' shapes or else an error.
extern "C" void portable_infer_shapes(
    const char* name, const int64_t* words,
    void (*reply)(const int64_t* shapes, int64_t words,
                  const char* error)) noexcept {
  try {
    const OpInfo* op = find_op(name);
    check<NotFound>(op != nullptr, "This library has no op ", name, ".");
    const std::vector<int64_t> shapes = apply_rule(*op, words);
    reply(shapes.data(), shapes.size(), nullptr);
  } catch (...) {
    reply(nullptr, 0, current_failure().message);
  }
}

#pragma GCC visibility pop

}  // namespace portable::internal::tf
