// A description is "FINGERPRINT OP THREADS COUNT NUMBERS...", where COUNT
// numbers belong to the node. The fingerprint spares each call from reading the
// rest.

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <cstdio>

#include "portable/private/shared_table.h"
#include "portable/xla/call.h"

namespace portable::internal::xla {
namespace {

// The hash is FNV-1a.
uint64_t fingerprint_of(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001B3;
  return hash;
}

// The signature counts too, so another build never misreads the numbers.
std::string fingerprint_of(const OpInfo& op, std::string_view rest) {
  std::string text(rest);
  text += is_ordered(op) ? 's' : 'p';
  for (const auto& [name, type] : attribute_types(op)) {
    text.append(name).append(1, char(type.kind));
  }
  for (const auto* side : {&op.signature.inputs, &op.signature.outputs}) {
    for (const Argument& each : *side) {
      text += {char(each.dtype), char(each.type_attr), char(each.length)};
    }
    text += ';';
  }
  char digits[kFingerprintDigits + 1];
  std::snprintf(digits, sizeof digits, "%016" PRIx64, fingerprint_of(text));
  return digits;
}

Serialized numbers_in(std::string_view text) {
  Serialized numbers;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at < end;) {
    at = std::from_chars(at + 1, end, numbers.emplace_back()).ptr;
  }
  return numbers;
}

std::shared_ptr<const Node> node_of(const OpInfo& op,
                                    const Serialized& settings) {
  return find_or_make<Node>(op, settings, [&] {
    const int64_t* cursor = settings.data();
    const Attributes attributes = read_attributes(op, cursor);
    List<DType> dtypes;
    for (int i = 0; i < op.names.type_attrs.size; ++i)
      dtypes.add(DType(*cursor++));
    return std::make_shared<const Node>(op, attributes.values, dtypes,
                                        attributes.lengths(op));
  });
}

}  // namespace

std::string describe_call(const OpInfo& op, const Serialized& node,
                          const Serialized& shapes, int threads) {
  std::string text = op.names.op;
  const Serialized head = {threads, int64_t(node.size())};
  for (const Serialized* numbers : {&head, &node, &shapes}) {
    for (const int64_t number : *numbers) append(text += ' ', number);
  }
  return fingerprint_of(op, text) + ' ' + text;
}

std::string_view op_named_in(std::string_view description) {
  description.remove_prefix(
      std::min(description.size(), kFingerprintDigits + 1));
  return description.substr(0, description.find(' '));
}

Plan read_plan(std::string_view description) {
  const std::string_view rest = description.substr(kFingerprintDigits + 1);
  const std::string_view name = op_named_in(description);
  const OpInfo& op = require_op(name);
  check<FailedPrecondition>(
      description.substr(0, kFingerprintDigits) == fingerprint_of(op, rest),
      kOtherBuild);
  const Serialized numbers = numbers_in(rest.substr(name.size()));
  const int64_t* first = numbers.data() + 2;
  const int64_t* cursor = first + numbers[1];
  Plan plan = {node_of(op, Serialized(first, cursor)), {}, {}, int(numbers[0])};
  for (int i = 0; i < plan.node->layout().inputs.size(); ++i) {
    plan.inputs.push_back(read_shape(cursor));
  }
  for (int i = 0; i < plan.node->layout().outputs.size(); ++i) {
    plan.outputs.push_back(read_shape(cursor));
  }
  return plan;
}

}  // namespace portable::internal::xla
