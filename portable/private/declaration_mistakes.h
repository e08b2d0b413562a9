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
  X(op, kParameter, "`compute` takes an optional Context&, and then only Input<T>, OptionalInput<T>, Output<T> and DynamicOutput<T>, or the lists Inputs<T> and Outputs<T>. It may also take a Variable<T>, or a reference to a state, which is a class with a public `restore`.") \
  X(op, kOrder, "`compute` takes all its inputs before its outputs.") \
  X(op, kDType, "A tensor holds bool, an integer, Half, BFloat16, float, double, std::complex or std::string. For a resource or a variant, use abi = 'native'.") \
  X(op, kInputCount, ".inputs(...) needs one name for each Input of `compute`, and one for each list.") \
  X(op, kOutputCount, ".outputs(...) needs one name for each Output and DynamicOutput of `compute`, and one for each list.") \
  X(op, kNoOutput, "An op needs at least one output, unless it takes a state or a Variable.") \
  X(op, kTypeList, ".types<...>() needs one or more different types that a tensor can hold.") \
  X(op, kDefaultType, "The type in .default_type<...>() must be one of those in .types<...>().") \
  X(op, kAttrType, "An attribute is &Struct::member, where the member is a bool, a number, an enum, a DType or a std::string, a std::vector or std::array of one, or a Shape.") \
  X(op, kChoices, "An attribute that is an enum needs choices, and only an enum or a string may have them.") \
  X(op, kReuse, ".reuse(input, output) names an Input and an Output of one type, not std::string, and each of them once. They may be lists of one length.") \
  X(op, kHostMemory, ".host_memory(...) takes names from .inputs(...), and no Variable.") \
  X(op, kNoShape, "The struct needs one public `shape` that is static or const.") \
  X(op, kShapeParameters, "`shape` takes one const Shape& for each input. For a list it takes a const ShapeList&, for an optional input a const OptionalShape&, and to read an input's values a const Sizes&.") \
  X(op, kSizes, "`shape` can take Sizes only for an input of int32_t or int64_t.") \
  X(op, kLength, ".length(list, attribute) names an Inputs or an Outputs, once. If the attribute is a member, that is one integer.") \
  X(op, kLengthDefault, "The length of a list cannot have a default, or a SavedModel would not load. Declare it with .required_attr(...).") \
  X(op, kShapeResult, "`shape` returns a Shape that all outputs have, Shapes<N> for N outputs, or a std::vector<Shape> with one for each tensor.") \
  X(op, kConstructor, "The struct needs a default constructor. Build state from attributes in `void init()`.") \
  X(op, kInit, "`init` must be public, take no arguments and return void.") \
  X(op, kEnumValues, "An enum attribute needs an enumerator for each choice, with the values 0, 1 and so on.") \
  X(op, kOptionalOrder, "`compute` takes each OptionalInput after its other inputs.") \
  X(op, kOptionalType, "A type that only optional inputs have needs a .default_type<...>().") \
  X(op, kPresenceName, "An optional input x takes the name has_x for itself. Rename what has that name.") \
  X(op, kRows, ".batched(...) names inputs and outputs, with one input that is not optional. Each output is either there or in .summed(...), once.") \
  X(op, kRowsFromData, "A DynamicOutput, or an input that decides a shape, cannot be batched, summed or elementwise.") \
  X(op, kElementwise, "An op that is .elementwise() needs no .batched(...) and no .summed(...). Keep one kind.") \
  X(op, kStatefulRows, "A .stateful() op cannot be batched or elementwise, as one call would stand for several.") \
  X(op, kGradientInput, "Each input of the op in .gradient(...) has the name of an input or output of this op, or d_ and the name of an output.") \
  X(op, kGradientOutput, "Each output of the op in .gradient(...) is named d_ and the name of an input of this op.") \
  X(op, kGradientAmbiguous, "An input d_NAME of the op in .gradient(...) could be a tensor of this op, or the gradient of its output NAME. Rename one.") \
  X(op, kGradientType, "A tensor of the op in .gradient(...) differs from its namesake in its dtype, or in being a list or optional.") \
  X(op, kGradientAttr, "Each attribute of the op in .gradient(...) needs one of the same name and kind in this op, and its .types<...>() need all of this op's floats.") \
  X(op, kGradientMissing, "Each input and output NAME that may hold floats needs either d_NAME in the op in .gradient(...), or .no_gradient(NAME).") \
  X(op, kNoGradientName, ".no_gradient(...) names inputs and outputs of an op that has a .gradient(...).") \
  X(op, kHelperName, "tfop keeps the names that hold >Tfop for the ops that it derives. Choose another.") \
  X(op, kSavedOfOp, ".saved(...) declares a state. Register that with PORTABLE_STATE.") \
  X(op, kStateClaims, "The declaration of a state has only a name, .saved(...), .doc(...) and attributes.") \
  X(op, kSaveAndRestore, "A state needs a public `void save(...) const` that takes one or more DynamicOutput<T>, and a public `void restore(...)` that takes an Input<T> for each. Both may first take a Context&.") \
  X(op, kSavedCount, ".saved(...) needs one name for each DynamicOutput of `save`.") \
  X(op, kShapeOfState, "For an input that is a state, `shape` takes a const reference to the same class.") \
  X(op, kVariableOrder, "`compute` takes each Variable before its other inputs.") \
  X(op, kVariableType, "A Variable cannot hold std::string.") \
  X(op, kVariableGradient, "An op that updates a Variable cannot have a .gradient(...).") \
  X(op, kEffectClaims, "An op that takes a state or a Variable cannot be batched, elementwise or capturable.")
// clang-format on

namespace portable::internal {

#define PORTABLE_MISTAKE_NAME(op, name, message) name,
enum class Mistake { kNone, PORTABLE_EACH_MISTAKE(PORTABLE_MISTAKE_NAME, ) };
#undef PORTABLE_MISTAKE_NAME

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_DECLARATION_MISTAKES_H_
