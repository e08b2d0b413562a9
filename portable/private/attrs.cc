#include "portable/private/attrs.h"

#include "portable/errors.h"

namespace portable::internal {

// These are out of line, so that each op's source does not compile them again.
AttrValue::AttrValue() = default;
AttrValue::AttrValue(AttrValue&&) noexcept = default;
AttrValue::~AttrValue() = default;
void AttrValue::add_int(int64_t value) { ints.push_back(value); }
void AttrValue::add_float(float value) { floats.push_back(value); }
void AttrValue::add_double(double value) { doubles.push_back(value); }
void AttrValue::add_string(std::string_view value) {
  strings.emplace_back(value);
}
void AttrValue::clear() {
  ints.clear(), floats.clear(), doubles.clear(), strings.clear();
}
size_t AttrValue::size() const {
  return ints.size() + floats.size() + doubles.size() + strings.size();
}

int position_of_choice(const Names::Attr& attr, const std::string& value) {
  for (int i = 0; i < attr.choices.size; ++i) {
    if (value == attr.choices[i]) return i;
  }
  throw InvalidArgument(attr.name, " must be one of ", attr.choices,
                        ", but is '", value, "'.");
}

const char* choice_at(const Names::Attr& attr, int64_t position) {
  check(0 <= position && position < attr.choices.size, "The default of ",
        attr.name, " is ", position, ", which is not the position of one of ",
        attr.choices, ".");
  return attr.choices[position];
}

int64_t signed_default(const Names::Attr& attr, uint64_t value) {
  check(value <= INT64_MAX, "The default of ", attr.name, " is ", value,
        ", but an attribute holds at most ", INT64_MAX, ". Use a smaller one.");
  return value;
}

void check_attr_size(const Names::Attr& attr, size_t size, size_t wanted) {
  check(size == wanted, attr.name, " must have ", wanted, " elements, but has ",
        size, ".");
}

void fail_attr_range(const Names::Attr& attr, int64_t value) {
  throw InvalidArgument(attr.name, " is ", value,
                        ", which is out of its type's range.");
}

}  // namespace portable::internal
