// Turns a node's options into its op's attributes.

#include "portable/lite/adapter.h"
#include "portable/lite/flexbuffer.h"
#include "portable/private/exact_values.h"

namespace portable::internal::lite {
namespace {

// Many items may share one long string, so a small file could fill the memory.
constexpr size_t kMaxStringBytes = 1 << 26;

void add_item(const char* name, AttrKind kind, const FlexValue& item,
              AttrValue& value) {
  if (kind == AttrKind::kString) {
    check(item.is_string(), "The option ", name, " must hold text.");
    value.add_string(item.string());
  } else if (kind == AttrKind::kFloat || kind == AttrKind::kDouble) {
    check(item.is_float() || item.is_integer(), "The option ", name,
          " must hold numbers.");
    kind == AttrKind::kFloat ? value.add_float(item.real())
                             : value.add_double(item.real());
  } else {
    check(item.is_integer(), "The option ", name, " must hold integers.");
    value.add_int(item.integer());
  }
}

void read_value(const char* name, AttrType type, const FlexValue& stored,
                AttrValue& value) {
  value.clear();
  check(stored.is_list() == type.is_list, "The option ", name, " must ",
        type.is_list ? "" : "not ", "be a list.");
  if (!type.is_list) return add_item(name, type.kind, stored, value);
  size_t bytes = 0;
  for (uint64_t i = 0; i < stored.size(); ++i) {
    add_item(name, type.kind, stored[i], value);
    bytes += value.strings.empty() ? 0 : value.strings.back().size();
    check(bytes <= kMaxStringBytes, "The option ", name, " is too large.");
  }
}

bool is_ignored(const OpInfo& op, std::string_view key) {
  for (const Names::TypeAttr& attr : op.names.type_attrs) {
    if (key == attr.name) return true;  // The tensors have the dtypes.
  }
  for (const Length& length : op.signature.lengths) {
    if (key == length.attribute()) return true;
  }
  return key.substr(0, 1) == "_";  // TensorFlow adds such keys itself.
}

std::vector<AttrValue> read_attrs(const OpInfo& op,
                                  const std::vector<FlexValue::Entry>& stored) {
  const List<Names::Attr>& attrs = op.names.attrs;
  std::vector<AttrValue> values(attrs.size);
  op.defaults(values.data());
  // A model that lacks an option gets the default as TensorFlow stores it.
  for (AttrValue& value : values) {
    for (double& number : value.doubles) number = float(number);
  }
  uint32_t given = 0;
  AttrValue exact;
  for (const auto& [key, value] : stored) {
    int index = 0;
    while (index < attrs.size && key != attrs[index].name) ++index;
    if (index < attrs.size) {
      read_value(attrs[index].name, op.signature.attrs[index], value,
                 values[index]);
      given |= 1u << index;
    } else if (key == kExactValues) {
      read_value(kExactValues, {AttrKind::kString}, value, exact);
    } else {
      check(is_ignored(op, key), "The model has the option ", key.substr(0, 80),
            ", which this op lacks. Use the package that the model was made "
            "with, or a newer one.");
    }
  }
  given |= apply_exact_values(op, exact.size() ? exact.strings[0] : "", values);
  for (int i = 0; i < attrs.size; ++i) {
    if (given >> i & 1) continue;
    const AttrType type = op.signature.attrs[i];
    check(!type.is_list || type.kind != AttrKind::kBool,
          "The converter has left out ", attrs[i].name,
          ", a list of bools. Trace and convert the model again with this "
          "package.");
    // An older model lacks an empty list too.
    check(type.is_list || !attrs[i].is_required, "The option ", attrs[i].name,
          " is missing.");
  }
  return values;
}

Lengths read_lengths(const OpInfo& op,
                     const std::vector<FlexValue::Entry>& stored, int inputs,
                     int outputs) {
  Lengths lengths;
  for (const Length& length : op.signature.lengths) {
    const std::string name = length.attribute();
    AttrValue given;
    for (const auto& [key, value] : stored) {
      if (key == name) read_value(name.c_str(), {AttrKind::kInt}, value, given);
    }
    for (const int64_t count : given.ints) {
      check(0 <= count && count <= inputs + outputs, "The option ", name,
            " is not the length of a list that the node has.");
    }
    lengths.add(given.size() ? given.ints[0] : kUnknownLength);
  }
  check(complete_lengths(op, inputs, outputs, lengths),
        "The node's options do not give the lengths of its lists.");
  return lengths;
}

}  // namespace

std::unique_ptr<Node> create_node(const OpInfo& op, std::string_view options,
                                  const std::vector<DType>& inputs,
                                  const std::vector<DType>& outputs) {
  std::vector<FlexValue::Entry> stored;
  const auto create = [&](const auto& attrs) {
    const Lengths lengths =
        read_lengths(op, stored, inputs.size(), outputs.size());
    const List<DType> dtypes =
        bind_dtypes(Layout(op, lengths), inputs, outputs);
    return std::make_unique<Node>(op, attrs, dtypes, lengths);
  };
  try {
    if (!options.empty()) stored = FlexValue::root_map(options);
  } catch (const Error& error) {
    check(op.create_from_raw != nullptr, error.what(),
          " If they are a C struct, give the op a read_options function.");
    return create(RawOptions(options));
  }
  return create(read_attrs(op, stored));
}

}  // namespace portable::internal::lite
