// The mistakes in an op's declaration, and what the compiler says of each.

#ifndef PORTABLE_PRIVATE_DECLARATION_MISTAKES_H_
#define PORTABLE_PRIVATE_DECLARATION_MISTAKES_H_

// GCC then reports a mistake at the author's line, and quotes no macro.
#pragma GCC system_header

// clang-format off
#define PORTABLE_EACH_MISTAKE(X, op) \
  X(op, kTooMany, "An op has at most 16 each of inputs, outputs, attributes, types and choices.") \
  X(op, kOpName, "An op's name is CamelCase, such as MyOp or Acme>MyOp.") \
  X(op, kArgumentName, "The name of an input or output is lower_snake_case.") \
  X(op, kAttrName, "The name of an attribute starts with a letter, has only letters, digits and _, and is not `name`.") \
  X(op, kRepeatedName, "Two inputs, outputs or attributes have the same name. Rename one.") \
  X(op, kNoCompute, "The struct needs one public `compute`, with as many template parameters as PORTABLE_OP has calls of .types<...>().") \
  X(op, kComputeNotConst, "`compute` must be static or const, since calls may overlap.") \
  X(op, kComputeResult, "`compute` returns void. To fail, throw an error or call check().") \
  X(op, kParameter, "`compute` takes an optional Context&, and then only Input<T>, Output<T> and DynamicOutput<T>, or the lists Inputs<T> and Outputs<T>.") \
  X(op, kOrder, "`compute` takes all its inputs before its outputs.") \
  X(op, kDType, "A tensor holds bool, an integer, Half, BFloat16, float, double, std::complex or std::string. For a resource or a variant, use abi = 'native'.") \
  X(op, kInputCount, ".inputs(...) needs one name for each Input of `compute`, and one for each list.") \
  X(op, kOutputCount, ".outputs(...) needs one name for each Output and DynamicOutput of `compute`, and one for each list.") \
  X(op, kNoOutput, "An op needs at least one output.") \
  X(op, kTypeList, ".types<...>() needs one or more different types that a tensor can hold.") \
  X(op, kDefaultType, "The type in .default_type<...>() must be one of those in .types<...>().") \
  X(op, kAttrType, "An attribute is &Struct::member, where the member is a bool, a number, an enum or a std::string, or a std::vector or std::array of one.") \
  X(op, kChoices, "An attribute that is an enum needs choices, and only an enum or a string may have them.") \
  X(op, kReuse, ".reuse(input, output) names an Input and an Output of one type, not std::string, and each of them once. They may be lists of one length.") \
  X(op, kHostMemory, ".host_memory(...) takes names from .inputs(...).") \
  X(op, kNoShape, "The struct needs one public `shape` that is static or const.") \
  X(op, kShapeParameters, "`shape` takes one const Shape& for each input. For a list it takes a const ShapeList&, and to read an input's values a const Sizes&.") \
  X(op, kSizes, "`shape` can take Sizes only for an input of int32_t or int64_t.") \
  X(op, kLength, ".length(list, attribute) names an Inputs or an Outputs, once. If the attribute is a member, that is one integer.") \
  X(op, kLengthDefault, "The length of a list cannot have a default, or a SavedModel would not load. Declare it with .required_attr(...).") \
  X(op, kShapeResult, "`shape` returns a Shape that all outputs have, Shapes<N> for N outputs, or a std::vector<Shape> with one for each tensor.") \
  X(op, kConstructor, "The struct needs a default constructor. Build state from attributes in `void init()`.") \
  X(op, kInit, "`init` must be public, take no arguments and return void.") \
  X(op, kEnumValues, "An enum attribute needs an enumerator for each choice, with the values 0, 1 and so on.")
// clang-format on

namespace portable::internal {

#define PORTABLE_MISTAKE_NAME(op, name, message) name,
enum class Mistake { kNone, PORTABLE_EACH_MISTAKE(PORTABLE_MISTAKE_NAME, ) };
#undef PORTABLE_MISTAKE_NAME

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_DECLARATION_MISTAKES_H_
