#include "portable/private/layout.h"

#include <algorithm>

namespace portable::internal {
namespace {

constexpr int64_t kMaxLength = 1 << 20;

// The rows are in the order of DType.
constexpr struct {
  const char* name;
  size_t bytes;
} kElements[] = {{"none", 0},        {"bool", 1},    {"int8", 1},
                 {"int16", 2},       {"int32", 4},   {"int64", 8},
                 {"uint8", 1},       {"uint16", 2},  {"uint32", 4},
                 {"uint64", 8},      {"float16", 2}, {"bfloat16", 2},
                 {"float32", 4},     {"float64", 8}, {"complex64", 8},
                 {"complex128", 16}, {"string", 0}};

// It succeeds if the lists of unknown length all have the same one.
void solve_length(const List<Argument>& arguments, int64_t tensors,
                  Lengths& lengths) {
  int open = -1, lists = 0;
  for (const Argument& argument : arguments) {
    const int64_t known = argument.is_list() ? lengths[argument.length] : 1;
    if (known != kUnknownLength) {
      tensors -= known;
      continue;
    }
    if (open >= 0 && open != argument.length) return;
    open = argument.length, ++lists;
  }
  if (lists && tensors >= 0) lengths.items[open] = tensors / lists;
}

}  // namespace

const char* name_of(DType dtype) { return kElements[int(dtype)].name; }

size_t element_bytes(DType dtype) { return kElements[int(dtype)].bytes; }

std::string Length::attribute() const {
  return std::string(is_of_optional ? "has_" : "") + name;
}

Side::Side(const List<const char*>& names, const List<Argument>& arguments,
           const Lengths& lengths)
    : count_(names.size) {
  for (int i = 0; i < count_; ++i) {
    const Argument& argument = arguments[i];
    const int64_t length = argument.is_list() ? lengths[argument.length] : 1;
    const int64_t fewest = argument.is_optional ? 0 : 1;
    const int64_t most = argument.is_optional ? 1 : kMaxLength;
    check(fewest <= length && length <= most, names[i], " must have from ",
          fewest, " to ", most, " items, but has ", length, ".");
    for (int item = 0; item < length; ++item) {
      std::string name = names[i];
      if (argument.is_list() && !argument.is_optional)
        name += '[' + std::to_string(item) + ']';
      tensors_.push_back({name, argument, item});
    }
    starts_[i + 1] = size();
  }
}

Layout::Layout(const OpInfo& op, const Lengths& lengths)
    : op(op),
      inputs(op.names.inputs, op.signature.inputs, lengths),
      outputs(op.names.outputs, op.signature.outputs, lengths) {}

bool complete_lengths(const OpInfo& op, int inputs, int outputs,
                      Lengths& lengths) {
  while (lengths.size < op.signature.lengths.size) lengths.add(kUnknownLength);
  solve_length(op.signature.inputs, inputs, lengths);
  solve_length(op.signature.outputs, outputs, lengths);
  solve_length(op.signature.inputs, inputs, lengths);
  return !std::count(lengths.begin(), lengths.end(), kUnknownLength);
}

List<DType> bind_dtypes(const Layout& layout, const std::vector<DType>& inputs,
                        const std::vector<DType>& outputs) {
  const OpInfo& op = layout.op;
  check(int(inputs.size()) == layout.inputs.size() &&
            int(outputs.size()) == layout.outputs.size(),
        "The node has ", inputs.size(), " inputs and ", outputs.size(),
        " outputs, but the op takes ", op.names.inputs, " and gives ",
        op.names.outputs, ".");
  List<DType> dtypes;
  dtypes.size = op.names.type_attrs.size;

  const auto match = [&](const Side::Tensor& tensor, DType dtype) {
    List<DType> allowed = {{tensor.argument.dtype}, 1};
    if (const int attr = tensor.argument.type_attr; attr >= 0) {
      allowed.items[0] = std::exchange(dtypes.items[attr], dtype);
      if (allowed[0] == DType::kNone)
        allowed = op.signature.allowed_types[attr];
    }
    List<const char*> names;
    for (const DType each : allowed) names.add(name_of(each));
    check(std::count(allowed.begin(), allowed.end(), dtype), tensor.name,
          " is ", name_of(dtype), ", but must be one of ", names, ".");
  };
  for (size_t i = 0; i < inputs.size(); ++i) match(layout.inputs[i], inputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    match(layout.outputs[i], outputs[i]);
  }
  // Only an input that is left out has such a type, so any serves.
  for (int i = 0; i < dtypes.size; ++i) {
    if (dtypes[i] == DType::kNone)
      dtypes.items[i] = op.signature.allowed_types[i][0];
  }
  return dtypes;
}

}  // namespace portable::internal
