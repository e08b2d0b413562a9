// Writes an op's inputs, outputs and attributes as REGISTER_OP takes them.

#include <cctype>
#include <clocale>
#include <cstdio>

#include "portable/private/attrs.h"
#include "portable/private/exact_values.h"
#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

struct TensorFlowType {
  DType dtype;
  int number;
  const char *name, *constant;
};

constexpr TensorFlowType kTypes[] = {
    {DType::kBool, 10, "bool", "DT_BOOL"},
    {DType::kInt8, 6, "int8", "DT_INT8"},
    {DType::kInt16, 5, "int16", "DT_INT16"},
    {DType::kInt32, 3, "int32", "DT_INT32"},
    {DType::kInt64, 9, "int64", "DT_INT64"},
    {DType::kUInt8, 4, "uint8", "DT_UINT8"},
    {DType::kUInt16, 17, "uint16", "DT_UINT16"},
    {DType::kUInt32, 22, "uint32", "DT_UINT32"},
    {DType::kUInt64, 23, "uint64", "DT_UINT64"},
    {DType::kHalf, 19, "half", "DT_HALF"},
    {DType::kBFloat16, 14, "bfloat16", "DT_BFLOAT16"},
    {DType::kFloat32, 1, "float", "DT_FLOAT"},
    {DType::kFloat64, 2, "double", "DT_DOUBLE"},
    {DType::kComplex64, 8, "complex64", "DT_COMPLEX64"},
    {DType::kComplex128, 18, "complex128", "DT_COMPLEX128"},
    {DType::kString, 7, "string", "DT_STRING"},
};

constexpr const char* kDTypeNames[] = {"bfloat16",      "bool",
                                       "complex",       "complex128",
                                       "complex64",     "double",
                                       "float",         "float16",
                                       "float32",       "float4_e2m1fn",
                                       "float64",       "float8_e4m3b11fnuz",
                                       "float8_e4m3fn", "float8_e4m3fnuz",
                                       "float8_e5m2",   "float8_e5m2fnuz",
                                       "half",          "int16",
                                       "int2",          "int32",
                                       "int4",          "int64",
                                       "int8",          "qint16",
                                       "qint32",        "qint8",
                                       "quint16",       "quint8",
                                       "resource",      "string",
                                       "uint16",        "uint2",
                                       "uint32",        "uint4",
                                       "uint64",        "uint8",
                                       "variant"};

const TensorFlowType& type_of(DType dtype) {
  for (const TensorFlowType& type : kTypes) {
    if (type.dtype == dtype) return type;
  }
  throw Internal("TensorFlow has no dtype ", dtype, ".");
}

template <typename Items, typename Write>
std::string joined(const Items& items, const Write& write) {
  std::string text;
  for (const auto& item : items)
    text.append(text.empty() ? "" : ", ").append(write(item));
  return text;
}

std::string quoted(std::string_view bytes) {
  std::string text = "'";
  for (const unsigned char byte : bytes) {
    char escape[5];
    std::snprintf(escape, sizeof(escape), "\\%03o", byte);
    text += byte < 128 && std::isalnum(byte) ? std::string(1, byte) : escape;
  }
  return text + "'";
}

std::string decimal(float value) {
  char digits[32];
  std::snprintf(digits, sizeof(digits), "%.9g", value);
  std::string text = digits;
  // The process's locale may write a comma.
  const std::string_view point = std::localeconv()->decimal_point;
  if (const size_t at = text.find(point); at != text.npos)
    text.replace(at, point.size(), ".");
  return text;
}

// The build does not load TensorFlow, so this refuses what TensorFlow would.
void check_attr_name(const std::string& name) {
  for (const std::string dtype : kDTypeNames) {
    check(name != dtype && name != dtype + "_ref", "The attribute ", name,
          " has the name of a dtype, which TensorFlow forbids. Rename it.");
  }
}

std::string attr_spec(const Names::Attr& attr, AttrType type,
                      const AttrValue& fallback) {
  check_attr_name(attr.name);
  std::string kind, value;
  if (type.kind == AttrKind::kBool) {
    kind = "bool";
    value = joined(fallback.ints,
                   [](int64_t bit) { return bit ? "true" : "false"; });
  } else if (type.kind == AttrKind::kInt) {
    kind = "int";
    value = joined(fallback.ints,
                   [](int64_t number) { return std::to_string(number); });
  } else if (type.kind == AttrKind::kFloat) {
    kind = "float";
    value = joined(fallback.floats, decimal);
  } else if (type.kind == AttrKind::kDouble) {
    kind = "float";
    value = joined(fallback.doubles, decimal);
  } else {
    kind =
        attr.choices.size ? "{" + joined(attr.choices, quoted) + "}" : "string";
    value = joined(fallback.strings, quoted);
    for (const std::string& each : fallback.strings) {
      if (attr.choices.size) position_of_choice(attr, each);
    }
  }
  if (type.is_list) {
    kind = "list(" + kind + ")";
    value = "[" + value + "]";
  }
  return attr.name + (": " + kind) + (attr.is_required ? "" : " = " + value);
}

std::vector<std::string> argument_specs(const OpInfo& op,
                                        const List<const char*>& names,
                                        const List<Argument>& arguments) {
  std::vector<std::string> specs;
  for (int i = 0; i < names.size; ++i) {
    const int attr = arguments[i].type_attr;
    std::string length;
    if (arguments[i].is_list()) {
      length.append(op.signature.lengths[arguments[i].length].attribute())
          .append(" * ");
    }
    const char* type = arguments[i].access == Access::kVariable ? "resource"
                       : attr < 0 ? type_of(arguments[i].dtype).name
                                  : op.names.type_attrs[attr].name;
    specs.push_back(names[i] + (": " + length) + type);
  }
  return specs;
}

}  // namespace

Definition define(const OpInfo& op) {
  Definition definition = {
      argument_specs(op, op.names.inputs, op.signature.inputs),
      argument_specs(op, op.names.outputs, op.signature.outputs),
      {}};
  std::vector<AttrValue> defaults(op.names.attrs.size);
  op.defaults(defaults.data());
  for (int i = 0; i < op.names.attrs.size; ++i) {
    definition.attrs.push_back(
        attr_spec(op.names.attrs[i], op.signature.attrs[i], defaults[i]));
  }
  for (const Length& length : op.signature.lengths) {
    if (length.attr >= 0) continue;
    check_attr_name(length.attribute());
    definition.attrs.push_back(length.attribute() + ": int" +
                               (length.is_of_optional ? " >= 0" : ""));
  }
  for (int i = 0; i < op.names.type_attrs.size; ++i) {
    const auto [name, fallback] = op.names.type_attrs[i];
    check_attr_name(name);
    const auto write = [](DType dtype) { return type_of(dtype).name; };
    std::string spec =
        name + (": {" + joined(op.signature.allowed_types[i], write) + "}");
    if (fallback != DType::kNone)
      spec.append(" = ").append(type_of(fallback).constant);
    definition.attrs.push_back(spec);
  }
  if (has_exact_values(op)) {
    definition.attrs.push_back(kExactValues + std::string(": string = ''"));
  }
  return definition;
}

DType dtype_from_number(int number) {
  for (const TensorFlowType& type : kTypes) {
    if (type.number == number) return type.dtype;
  }
  return DType::kNone;
}

int number_of(DType dtype) { return type_of(dtype).number; }

}  // namespace portable::internal::tf
