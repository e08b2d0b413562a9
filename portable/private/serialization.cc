#include "portable/private/serialization.h"

#include "portable/private/formulas.h"

namespace portable::internal {
namespace {

AttrValue read_attribute(const int64_t*& cursor, AttrKind kind) {
  AttrValue value;
  for (int64_t left = *cursor++; left > 0; --left) {
    const int64_t item = *cursor++;
    if (kind == AttrKind::kFloat) {
      value.add_float(bit_cast<float>(static_cast<uint32_t>(item)));
    } else if (kind == AttrKind::kDouble) {
      value.add_double(bit_cast<double>(item));
    } else if (kind == AttrKind::kString) {
      value.add_string(std::string(cursor, cursor + item));
      cursor += item;
    } else {
      value.add_int(item);
    }
  }
  return value;
}

}  // namespace

Lengths Attributes::lengths(const OpInfo& op) const {
  Lengths found;
  int next = op.names.attrs.size;
  for (const Length& length : op.signature.lengths) {
    found.add(values.at(length.attr < 0 ? next++ : length.attr).ints.at(0));
  }
  return found;
}

std::vector<std::pair<std::string, AttrType>> attribute_types(
    const OpInfo& op) {
  std::vector<std::pair<std::string, AttrType>> types;
  for (int i = 0; i < op.names.attrs.size; ++i) {
    types.push_back({op.names.attrs[i].name, op.signature.attrs[i]});
  }
  for (const Length& length : op.signature.lengths) {
    if (length.attr < 0)
      types.push_back({length.attribute(), {AttrKind::kInt}});
  }
  return types;
}

Attributes read_attributes(const OpInfo& op, const int64_t*& cursor) {
  Attributes attributes;
  for (const auto& [name, type] : attribute_types(op)) {
    attributes.values.push_back(read_attribute(cursor, type.kind));
  }
  return attributes;
}

void write_text(std::string_view text, Serialized& numbers) {
  numbers.push_back(text.size());
  for (const unsigned char byte : text) numbers.push_back(byte);
}

void write_attribute(const AttrValue& value, Serialized& numbers) {
  numbers.push_back(value.size());
  for (const int64_t number : value.ints) numbers.push_back(number);
  for (const float number : value.floats) {
    numbers.push_back(bit_cast<uint32_t>(number));
  }
  for (const double number : value.doubles) {
    numbers.push_back(bit_cast<int64_t>(number));
  }
  for (const std::string& text : value.strings) write_text(text, numbers);
}

Shape read_shape(const int64_t*& cursor) {
  int64_t left = *cursor++;
  Shape shape = left < 0 ? Shape::of_unknown_rank() : Shape();
  for (; left > 0; --left, ++cursor)
    shape.append(*cursor == -1 ? unknown : Dim(*cursor));
  return shape;
}

void write_shape(const Shape& shape, Serialized& numbers) {
  numbers.push_back(shape.has_rank() ? shape.rank() : -1);
  if (!shape.has_rank()) return;
  for (const Dim dim : shape) {
    numbers.push_back(raw(dim) == raw(unknown) ? -1 : raw(dim));
  }
}

}  // namespace portable::internal
