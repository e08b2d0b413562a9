#include "portable/private/attrs.h"

#include "portable/errors.h"
#include "portable/private/layout.h"

namespace portable::internal {

// These are out of line, so that each op's source does not compile them again.
AttrValue::AttrValue() = default;
AttrValue::AttrValue(const AttrValue&) = default;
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

DType dtype_named(const Names::Attr& attr, const std::string& name) {
  if (attr.choices.size) position_of_choice(attr, name);
  List<const char*> names;
  for (int number = 1; number <= int(DType::kString); ++number) {
    names.add(name_of(DType(number)));
    if (name == names.last()) return DType(number);
  }
  throw InvalidArgument(attr.name, " must be one of ", names, ", but is '",
                        name, "'.");
}

void read_attr(const Names::Attr& attr, const AttrValue& value, Shape& member) {
  check(value.ints.size() <= kMaxRank, attr.name, " has over ", kMaxRank,
        " dimensions.");
  member = Shape();
  member.set_name(attr.name);
  for (const int64_t size : value.ints) {
    check(size >= -1, attr.name, " is a shape, but has the size ", size, ".");
    member.append(size < 0 ? unknown : Dim(size));
  }
}

void write_attr(const Names::Attr& attr, const Shape& member,
                AttrValue& value) {
  check(member.has_rank(), "The default of ", attr.name, " needs a rank.");
  for (const Dim size : member) value.add_int(size.value_or(-1));
}

void write_attr(const Names::Attr& attr, const DType& member,
                AttrValue& value) {
  check(member != DType::kNone, attr.name,
        " has no default. Give the member one, such as op::dtype_of<float>(), "
        "or declare it with .required_attr(...).");
  value.add_string(name_of(member));
}

}  // namespace portable::internal
