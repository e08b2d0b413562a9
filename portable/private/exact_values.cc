#include "portable/private/exact_values.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "portable/errors.h"

namespace portable::internal {
namespace {

void expect(bool condition) {
  check(condition, "The attribute ", kExactValues,
        " is damaged. Save or convert the model again.");
}

// Removes the text up to `end`, and that character.
std::string_view take_until(char end, std::string_view& text) {
  const size_t at = text.find(end);
  expect(at != text.npos);
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at + 1);
  return taken;
}

std::string bytes_of(std::string_view digits) {
  expect(digits.size() % 2 == 0);
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    const char* pair = digits.data() + i;
    uint8_t byte = 0;
    expect(std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2);
    bytes += char(byte);
  }
  return bytes;
}

void add_item(AttrKind kind, const std::string& bytes, AttrValue& value) {
  if (kind == AttrKind::kString) return value.add_string(bytes);
  if (kind == AttrKind::kBool) {
    expect(bytes.size() == 1);
    return value.add_int(bytes[0] != 0);
  }
  expect(kind != AttrKind::kInt);
  // The member may have had the other width when the model was saved.
  const auto add = [&](auto number) {
    expect(bytes.size() == sizeof number);
    std::memcpy(&number, bytes.data(), sizeof number);
    kind == AttrKind::kDouble ? value.add_double(number)
                              : value.add_float(number);
  };
  bytes.size() == sizeof(float) ? add(float()) : add(double());
}

// A graph that Python did not build has the default only as a float. That is
// close enough, unless it has become zero or infinite.
void restore_default(const std::vector<double>& exact,
                     std::vector<double>& stored) {
  const auto rounds_to = [](double a, double b) { return float(a) == b; };
  const auto is_lost = [](double value) {
    return bool(__builtin_isinf(float(value))) !=
               bool(__builtin_isinf(value)) ||
           (float(value) == 0) != (value == 0);
  };
  if (std::any_of(exact.begin(), exact.end(), is_lost) &&
      std::equal(exact.begin(), exact.end(), stored.begin(), stored.end(),
                 rounds_to)) {
    stored = exact;
  }
}

std::vector<AttrValue> defaults_of(const OpInfo& op) {
  std::vector<AttrValue> defaults(op.names.attrs.size);
  op.defaults(defaults.data());
  return defaults;
}

}  // namespace

bool has_exact_values(const OpInfo& op) {
  const List<AttrType>& types = op.signature.attrs;
  return std::any_of(types.begin(), types.end(), [](AttrType type) {
    return type.kind == AttrKind::kFloat || type.kind == AttrKind::kDouble ||
           type.may_be_empty || (type.is_list && type.kind != AttrKind::kInt);
  });
}

uint32_t apply_exact_values(const OpInfo& op, std::string_view text,
                            std::vector<AttrValue>& values) {
  const List<Names::Attr>& attrs = op.names.attrs;
  const std::vector<AttrValue> defaults = defaults_of(op);
  for (int i = 0; i < attrs.size; ++i) {
    restore_default(defaults[i].doubles, values[i].doubles);
  }
  uint32_t named = 0;
  while (!text.empty()) {
    std::string_view items = take_until(';', text);
    const std::string_view name = take_until('=', items);
    int index = 0;
    while (index < attrs.size && name != attrs[index].name) ++index;
    check(index < attrs.size, "The model sets the attribute ",
          name.substr(0, 80),
          ", which this op lacks. Use the package that the model was made "
          "with, or a newer one.");
    values[index].clear();
    while (!items.empty()) {
      add_item(op.signature.attrs[index].kind, bytes_of(take_until(',', items)),
               values[index]);
    }
    named |= 1u << index;
  }
  return named;
}

}  // namespace portable::internal
