// Reads an op's settings, and keeps the node that they describe.

#include <charconv>
#include <map>
#include <mutex>

#include "portable/private/attrs.h"
#include "portable/private/serialization.h"
#include "portable/torch/adapter.h"

namespace portable::internal::torch {
namespace {

constexpr size_t kMostNodes = 1024;
constexpr char kOtherBuild[] =
    ". The program was made with another build of the op. Export it again.";

// Removes the text up to the mark, and returns that.
std::string_view take_until(char mark, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

void append_numbers(std::string_view text, AttrKind kind, Serialized& numbers) {
  size_t end = numbers.size();
  while (!text.empty()) {
    const std::string_view digits = take_until(',', text);
    std::from_chars(digits.data(), digits.data() + digits.size(),
                    numbers.emplace_back());
  }
  // A list must have as many items as it says, since its reader trusts that.
  const auto length = [&] {
    check(end < numbers.size() && uint64_t(numbers[end]) < numbers.size(),
          "An attribute is damaged", kOtherBuild);
    return numbers[end++];
  };
  for (int64_t left = length(); left > 0; --left) {
    const int64_t more = kind == AttrKind::kString ? length() : 1;
    end += more;
  }
  check(end == numbers.size(), "An attribute is damaged", kOtherBuild);
}

std::shared_ptr<const Node> read_node(const OpInfo& op, std::string_view text) {
  std::map<std::string_view, std::string_view> given;
  while (!text.empty()) {
    const std::string_view name = take_until('=', text);
    given[name] = take_until(';', text);
  }
  const auto take = [&](std::string_view name) {
    const auto entry = given.extract(name);
    check(!entry.empty(), "The call lacks ", name, kOtherBuild);
    return entry.mapped();
  };

  // A program that an earlier build exported lacks the attributes added since.
  const auto types = attribute_types(op);
  std::vector<AttrValue> defaults(types.size());
  op.defaults(defaults.data());
  Serialized numbers;
  for (int i = 0; i < int(types.size()); ++i) {
    const auto& [name, type] = types[i];
    if (given.count(name) || i >= op.names.attrs.size ||
        op.names.attrs[i].is_required) {
      append_numbers(take(name), type.kind, numbers);
    } else {
      write_attribute(defaults[i], numbers);
    }
  }
  List<DType> dtypes;
  for (const Names::TypeAttr& attr : op.names.type_attrs) {
    dtypes.add(dtype_named({attr.name}, std::string(take(attr.name))));
  }
  for (const auto& [name, value] : given) {
    throw InvalidArgument("The op has no attribute ", name, kOtherBuild);
  }
  const int64_t* cursor = numbers.data();
  const Attributes attributes = read_attributes(op, cursor);
  return std::make_shared<const Node>(op, attributes.values, dtypes,
                                      attributes.lengths(op));
}

struct Nodes {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Node>, std::less<>> by_settings;
};

}  // namespace

std::shared_ptr<const Node> node_for(int slot, std::string_view settings) {
  // They are never destroyed, as calls may run while the process ends.
  static Nodes* const of_slot = new Nodes[kSlots];
  auto& [mutex, nodes] = of_slot[slot];
  settings = take_until('|', settings);
  const std::lock_guard lock(mutex);
  const auto found = nodes.find(settings);
  if (found != nodes.end()) return found->second;
  const OpInfo& op = *op_in_slot(slot);
  // What a stateful op's calls leave in a node must last.
  const bool may_drop = !op.names.is_stateful || op.names.only_reads;
  if (may_drop && nodes.size() == kMostNodes) nodes.erase(nodes.begin());
  return nodes.emplace(settings, read_node(op, settings)).first->second;
}

}  // namespace portable::internal::torch
