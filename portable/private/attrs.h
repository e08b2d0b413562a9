// Moves attributes between AttrValues and the members of an op's struct.

#ifndef PORTABLE_PRIVATE_ATTRS_H_
#define PORTABLE_PRIVATE_ATTRS_H_

#include <array>
#include <string>
#include <type_traits>
#include <vector>

#include "portable/declaration.h"
#include "portable/private/op_info.h"

namespace portable::internal {

template <typename T>
struct AttrTraits {
  using Element = T;
  static constexpr bool kIsList = false, kHasFixedSize = true;
};
template <typename T>
struct AttrTraits<std::vector<T>> {
  using Element = T;
  static constexpr bool kIsList = true, kHasFixedSize = false;
};
template <typename T, size_t kSize>
struct AttrTraits<std::array<T, kSize>> {
  using Element = T;
  static constexpr bool kIsList = true, kHasFixedSize = true;
};

template <>
struct AttrTraits<Shape> : AttrTraits<std::vector<int64_t>> {};

// The values of such an enum stand for an attribute's choices.
template <typename T>
inline constexpr bool kIsChoice =
    std::is_enum_v<T> && !std::is_same_v<T, DType>;

template <typename T>
constexpr AttrMeaning attr_meaning() {
  if (std::is_same_v<T, Shape>) return AttrMeaning::kShape;
  return std::is_same_v<typename AttrTraits<T>::Element, DType>
             ? AttrMeaning::kDType
             : AttrMeaning::kPlain;
}

template <typename T>
constexpr AttrKind attr_kind() {
  if (std::is_const_v<T>) return AttrKind::kNone;
  if (std::is_same_v<T, bool>) return AttrKind::kBool;
  if (std::is_integral_v<T>) return AttrKind::kInt;
  if (std::is_same_v<T, float>) return AttrKind::kFloat;
  if (std::is_floating_point_v<T>) return AttrKind::kDouble;
  if (std::is_enum_v<T> || std::is_same_v<T, std::string>)
    return AttrKind::kString;
  return AttrKind::kNone;
}

// Each of these checks what it returns.
int position_of_choice(const Names::Attr& attr, const std::string& value);
const char* choice_at(const Names::Attr& attr, int64_t position);
int64_t signed_default(const Names::Attr& attr, uint64_t value);
void check_attr_size(const Names::Attr& attr, size_t size, size_t wanted);
[[noreturn]] void fail_attr_range(const Names::Attr& attr, int64_t value);
DType dtype_named(const Names::Attr& attr, const std::string& name);

void read_attr(const Names::Attr& attr, const AttrValue& value, Shape& member);
void write_attr(const Names::Attr& attr, const Shape& member, AttrValue& value);
void write_attr(const Names::Attr& attr, const DType& member, AttrValue& value);

template <typename T>
T read_element(const Names::Attr& attr, const AttrValue& value, size_t index) {
  if constexpr (std::is_integral_v<T>) {
    const int64_t number = value.ints[index];
    if (int64_t(T(number)) != number || (std::is_unsigned_v<T> && number < 0)) {
      fail_attr_range(attr, number);
    }
    return T(number);
  } else if constexpr (std::is_same_v<T, float>) {
    return value.floats[index];
  } else if constexpr (std::is_floating_point_v<T>) {
    return value.doubles[index];
  } else if constexpr (std::is_same_v<T, DType>) {
    return dtype_named(attr, value.strings[index]);
  } else if constexpr (std::is_enum_v<T>) {
    return T(position_of_choice(attr, value.strings[index]));
  } else {
    if (attr.choices.size) position_of_choice(attr, value.strings[index]);
    return value.strings[index];
  }
}

template <typename T>
void read_attr(const Names::Attr& attr, const AttrValue& value, T& member) {
  using Traits = AttrTraits<T>;
  using Element = typename Traits::Element;
  if constexpr (!Traits::kIsList) {
    check_attr_size(attr, value.size(), 1);
    member = read_element<Element>(attr, value, 0);
  } else {
    if constexpr (!Traits::kHasFixedSize) member = T(value.size());
    check_attr_size(attr, value.size(), member.size());
    for (size_t i = 0; i < member.size(); ++i) {
      member[i] = read_element<Element>(attr, value, i);
    }
  }
}

template <typename T>
void write_attr(const Names::Attr& attr, const T& member, AttrValue& value) {
  if constexpr (AttrTraits<T>::kIsList) {
    for (const typename T::value_type& element : member)
      write_attr(attr, element, value);
  } else if constexpr (std::is_unsigned_v<T>) {
    value.add_int(signed_default(attr, member));
  } else if constexpr (std::is_integral_v<T>) {
    value.add_int(member);
  } else if constexpr (std::is_same_v<T, float>) {
    value.add_float(member);
  } else if constexpr (std::is_floating_point_v<T>) {
    value.add_double(member);
  } else if constexpr (std::is_enum_v<T>) {
    value.add_string(choice_at(attr, static_cast<int64_t>(member)));
  } else {
    value.add_string(member);
  }
}

// Calls visit(index, pointer to the member) for each attribute, in order.
template <typename Visit>
constexpr void for_each_member(NoMembers, const Visit&) {}

template <typename Earlier, typename Pointer, typename Visit>
constexpr void for_each_member(const Members<Earlier, Pointer>& members,
                               const Visit& visit) {
  for_each_member(members.earlier, visit);
  visit(Earlier::kCount, members.pointer);
}

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_ATTRS_H_
