// Joins an op's declaration with its struct, and finds the author's mistakes.

#ifndef PORTABLE_PRIVATE_SIGNATURE_H_
#define PORTABLE_PRIVATE_SIGNATURE_H_

#include <string_view>

#include "portable/declaration.h"
#include "portable/private/attrs.h"
#include "portable/private/declaration_mistakes.h"
#include "portable/private/reflection.h"

namespace portable::internal {

constexpr bool is_between(char c, char first, char last) {
  return first <= c && c <= last;
}

constexpr bool is_name(std::string_view name, bool may_start_lower,
                       bool may_have_upper) {
  bool valid = !name.empty();
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    valid &= (is_between(c, 'a', 'z') && (i > 0 || may_start_lower)) ||
             (is_between(c, 'A', 'Z') && may_have_upper) ||
             (i > 0 && (is_between(c, '0', '9') || c == '_'));
  }
  return valid;
}

constexpr bool is_op_name(std::string_view name) {
  const size_t end = name.find('>');
  return is_name(name.substr(0, end), false, true) &&
         (end == name.npos || is_op_name(name.substr(end + 1)));
}

constexpr int position_of(std::string_view name,
                          const List<const char*>& names) {
  for (int i = 0; i < names.size; ++i) {
    if (name == names[i]) return i;
  }
  return -1;
}

class SignatureBuilder {
 public:
  template <typename Kernel, typename Members, typename Gradient,
            typename... TypeLists>
  explicit constexpr SignatureBuilder(
      const Op<Kernel, Members, Gradient, TypeLists...>& op) {
    using Stand = decltype(placeholders(
        std::make_integer_sequence<int, sizeof...(TypeLists)>()));
    using Found = decltype(find_compute<Kernel>(Stand(), 0));
    using Compute = Function<Found>;
    using Rule = Function<decltype(find_shape<Kernel>(0))>;
    add_struct(op);
    require(!op.names.saved.size, Mistake::kSavedOfOp);
    require(!std::is_null_pointer_v<Found>, Mistake::kNoCompute);
    require(Compute::kIsValid, Mistake::kComputeNotConst);
    require(std::is_void_v<typename Compute::Result>, Mistake::kComputeResult);
    add_tensors(op.names,
                typename Tensors<typename Compute::Parameters>::type());
    signature.takes_context =
        Tensors<typename Compute::Parameters>::kTakesContext;
    require(signature.inputs.size == op.names.inputs.size,
            Mistake::kInputCount);
    require(signature.outputs.size == op.names.outputs.size,
            Mistake::kOutputCount);
    const bool has_effect = signature.has_state() || signature.variables();
    require(signature.outputs.size > 0 || has_effect, Mistake::kNoOutput);
    if (has_effect) check_effects(op.names);
    require(named_lengths_ == op.names.lengths.size, Mistake::kLength);
    for (const Names::Reuse& reuse : op.names.reuses) {
      add_reuse(op.names, reuse);
    }

    if (signature.outputs.size > 0 || kHasShapeRule<Kernel>) {
      require(Rule::kIsValid, Mistake::kNoShape);
      check_rule<typename Rule::Result>(typename Rule::Parameters());
      signature.shape_needs_attrs = !Rule::kIsStatic;
    }
    add_host_inputs(op.names);
    add_rows(op.names);
    check_optional_types(op.names);
  }

  struct OfState {};
  template <typename Declaration>
  constexpr SignatureBuilder(const Declaration& state, OfState) {
    add_struct(state);
    const Names& names = state.names;
    const int of_ops = names.inputs.size + names.outputs.size +
                       names.type_attrs.size + names.batched.size +
                       names.summed.size + names.reuses.size +
                       names.lengths.size + names.host_inputs.size +
                       names.without_gradient.size + names.is_elementwise +
                       names.is_capturable + (*names.gradient != 0);
    require(of_ops == 0, Mistake::kStateClaims);
  }

  Signature signature = {};
  // Only the first is kept, since others follow from it.
  Mistake mistake = Mistake::kNone;

 private:
  constexpr bool require(bool condition, Mistake otherwise) {
    if (!condition && mistake == Mistake::kNone) mistake = otherwise;
    return condition;
  }

  template <typename Kernel, typename Members, typename Gradient,
            typename... TypeLists>
  constexpr void add_struct(
      const Op<Kernel, Members, Gradient, TypeLists...>& op) {
    check_names(op.names);
    require(std::is_default_constructible_v<Kernel>, Mistake::kConstructor);
    (add_types(op.names, TypeLists()), ...);
    for_each_member(op.members, [&](int index, auto pointer) {
      add_attr<Kernel>(op.names.attrs[index % kMaxItems], pointer);
    });
    require(kCanCallInit<Kernel> || !kMentionsInit<Kernel>, Mistake::kInit);
  }

  constexpr void check_names(const Names& names) {
    require(!names.inputs.overflowed && !names.outputs.overflowed &&
                !names.attrs.overflowed && !names.type_attrs.overflowed &&
                !names.batched.overflowed && !names.without_gradient.overflowed,
            Mistake::kTooMany);
    require(is_op_name(names.op), Mistake::kOpName);
    require(
        std::string_view(names.op).find(kHelperMark) == std::string_view::npos,
        Mistake::kHelperName);
    std::string_view seen[4 * kMaxItems] = {};
    int count = 0;
    const auto add = [&](std::string_view name, bool is_attr) {
      // Python's wrapper has a parameter of its own that is called `name`.
      require(is_name(name, true, is_attr) && !(is_attr && name == "name"),
              is_attr ? Mistake::kAttrName : Mistake::kArgumentName);
      for (int i = 0; i < count; ++i)
        require(seen[i] != name, Mistake::kRepeatedName);
      seen[count++] = name;
    };
    for (const char* name : names.inputs) add(name, false);
    for (const char* name : names.outputs) add(name, false);
    for (const Names::TypeAttr& attr : names.type_attrs) add(attr.name, true);
    for (const Names::Attr& attr : names.attrs) add(attr.name, true);
  }

  template <typename... T>
  constexpr void add_types(const Names& names, TypeList<T...>) {
    const DType fallback =
        names.type_attrs[signature.allowed_types.size % kMaxItems].fallback;
    List<DType> allowed;
    (allowed.add(dtype_of<T>()), ...);
    uint32_t seen = 1 << int(DType::kNone);
    for (const DType dtype : allowed) {
      require(!(seen & 1 << int(dtype)), Mistake::kTypeList);
      seen |= 1 << int(dtype);
    }
    require(allowed.size > 0 && !allowed.overflowed, Mistake::kTypeList);
    require(seen & 1 << int(fallback), Mistake::kDefaultType);
    signature.allowed_types.add(allowed);
  }

  template <typename Kernel, typename T, typename Class>
  constexpr void add_attr(const Names::Attr& attr, T Class::*) {
    using Element = typename AttrTraits<T>::Element;
    constexpr AttrKind kKind = attr_kind<Element>();
    require(kKind != AttrKind::kNone && std::is_base_of_v<Class, Kernel>,
            Mistake::kAttrType);
    require(!attr.choices.overflowed, Mistake::kTooMany);
    require(
        attr.choices.size ? kKind == AttrKind::kString : !kIsChoice<Element>,
        Mistake::kChoices);
    // Only a scoped enum is sure to hold each value that this tries.
    if constexpr (kIsChoice<Element> && !std::is_convertible_v<Element, int>) {
      const auto values = std::make_integer_sequence<int, kMaxItems>();
      require(count_enumerators<Element>(values) >= attr.choices.size,
              Mistake::kEnumValues);
    }
    signature.attrs.add({kKind, AttrTraits<T>::kIsList,
                         !AttrTraits<T>::kHasFixedSize, attr_meaning<T>()});
  }
  template <typename Kernel, typename NoMember>
  constexpr void add_attr(const Names::Attr&, NoMember) {
    require(false, Mistake::kAttrType);
  }

  template <typename... P>
  constexpr void add_tensors([[maybe_unused]] const Names& names,
                             TypeList<P...>) {
    (add_tensor(names, Parameter<P>::kRole, Parameter<P>::kIsList,
                Parameter<P>::kIsOptional, Parameter<P>::kArgument),
     ...);
    require(!signature.inputs.overflowed && !signature.outputs.overflowed &&
                !signature.lengths.overflowed,
            Mistake::kTooMany);
  }

  constexpr void add_tensor(const Names& names, Role role, bool is_list,
                            bool is_optional, Argument argument) {
    require(role != Role::kOther, Mistake::kParameter);
    require(role != Role::kInput || signature.outputs.size == 0,
            Mistake::kOrder);
    require(argument.dtype != DType::kNone || argument.type_attr >= 0,
            Mistake::kDType);
    argument.is_dynamic = role == Role::kDynamicOutput;
    const bool is_input = role == Role::kInput;
    List<Argument>& arguments = is_input ? signature.inputs : signature.outputs;
    const List<const char*>& named = is_input ? names.inputs : names.outputs;
    argument.is_optional = is_optional;
    require(is_optional || !arguments.size || !arguments.last().is_optional,
            Mistake::kOptionalOrder);
    if (is_list && arguments.size < named.size) {
      argument.length = is_optional ? add_presence(names, named[arguments.size])
                                    : add_length(names, named[arguments.size]);
    }
    arguments.add(argument);
  }

  // TensorFlow's C API locks the right variables only if they come first.
  constexpr void check_effects(const Names& names) {
    const int variables = signature.variables();
    for (int i = 0; i < variables; ++i) {
      const Argument& input = signature.inputs[i];
      require(input.access == Access::kVariable, Mistake::kVariableOrder);
      require(input.dtype != DType::kString, Mistake::kVariableType);
      if (input.type_attr < 0) continue;
      for (const DType dtype : signature.allowed_types[input.type_attr])
        require(dtype != DType::kString, Mistake::kVariableType);
    }
    require(variables + signature.outputs.size <= kMaxItems, Mistake::kTooMany);
    require(!variables || !*names.gradient, Mistake::kVariableGradient);
    require(!names.batched.size && !names.summed.size &&
                !names.is_elementwise && !names.is_capturable,
            Mistake::kEffectClaims);
  }

  // The attribute has_NAME counts the tensors of an optional input.
  constexpr int add_presence(const Names& names, const char* input) {
    const auto is_free = [&](std::string_view name) {
      return name.substr(0, 4) != "has_" || name.substr(4) != input;
    };
    for (const Names::Attr& attr : names.attrs)
      require(is_free(attr.name), Mistake::kPresenceName);
    for (const char* name : names.inputs)
      require(is_free(name), Mistake::kPresenceName);
    for (const char* name : names.outputs)
      require(is_free(name), Mistake::kPresenceName);
    signature.lengths.add({input, -1, true});
    return signature.lengths.size - 1;
  }

  // Returns the position of the list's length among those of the signature.
  constexpr int add_length(const Names& names, std::string_view list) {
    Length added = {nullptr, -1};
    for (const Names::Length& length : names.lengths) {
      if (list == length.list) added.name = length.attr;
    }
    named_lengths_ += added.name != nullptr;
    if (!added.name) added.name = "N";
    const std::string_view name = added.name;
    for (int i = 0; i < signature.lengths.size; ++i) {
      if (name == signature.lengths[i].name) return i;
    }
    for (int i = 0; i < names.attrs.size; ++i) {
      if (name != names.attrs[i].name) continue;
      const AttrType type = signature.attrs[added.attr = i];
      require(type.kind == AttrKind::kInt && !type.is_list, Mistake::kLength);
      // A SavedModel drops a default, and Python then cannot count the items.
      require(names.attrs[i].is_required, Mistake::kLengthDefault);
    }
    require(is_name(name, true, true) && name != "name", Mistake::kAttrName);
    bool is_free = position_of(name, names.inputs) < 0 &&
                   position_of(name, names.outputs) < 0;
    for (const Names::TypeAttr& attr : names.type_attrs)
      is_free &= name != attr.name;
    require(is_free, Mistake::kRepeatedName);
    signature.lengths.add(added);
    return signature.lengths.size - 1;
  }

  constexpr void add_reuse(const Names& names, const Names::Reuse& reuse) {
    const int from = position_of(reuse.input, names.inputs);
    const int to = position_of(reuse.output, names.outputs);
    if (!require(from >= 0 && to >= 0, Mistake::kReuse)) return;
    const Argument& input = signature.inputs[from];
    Argument& output = signature.outputs.items[to];
    for (const Argument& other : signature.outputs) {
      require(other.reused_input != from, Mistake::kReuse);
    }
    require(
        input.dtype == output.dtype && input.type_attr == output.type_attr &&
            input.length == output.length && input.dtype != DType::kString &&
            input.access == Access::kValue && !output.is_dynamic &&
            output.reused_input < 0,
        Mistake::kReuse);
    output.reused_input = from;
  }

  constexpr void add_host_inputs(const Names& names) {
    for (Argument& input : signature.inputs.items) {
      input.is_in_host_memory =
          input.decides_shape || input.dtype == DType::kString;
    }
    for (const char* name : names.host_inputs) {
      const int at = position_of(name, names.inputs);
      if (require(at >= signature.variables(), Mistake::kHostMemory)) {
        signature.inputs.items[at].is_in_host_memory = true;
      }
    }
  }

  // A call must have each type even if it leaves out the optional inputs.
  constexpr void check_optional_types(const Names& names) {
    uint32_t given = 0;
    for (const Argument& input : signature.inputs) {
      if (input.type_attr < 0) continue;
      given |= !input.is_optional << input.type_attr;
      require(given >> input.type_attr & 1 ||
                  names.type_attrs[input.type_attr].fallback != DType::kNone,
              Mistake::kOptionalType);
    }
  }

  constexpr void add_rows(const Names& names) {
    if (!names.batched.size && !names.summed.size && !names.is_elementwise)
      return;
    require(!names.is_stateful, Mistake::kStatefulRows);
    require(!names.is_elementwise || !(names.batched.size + names.summed.size),
            Mistake::kElementwise);
    int named = 0;
    bool has_batch = false;
    for (int i = 0; i < signature.inputs.size && i < names.inputs.size; ++i) {
      Argument& input = signature.inputs.items[i];
      const bool is_named = position_of(names.inputs[i], names.batched) >= 0;
      if (!is_named && !names.is_elementwise) continue;
      input.rows = Rows::kBatched;
      named += is_named, has_batch |= !input.is_optional;
      require(!input.decides_shape, Mistake::kRowsFromData);
    }
    for (int i = 0; i < signature.outputs.size && i < names.outputs.size; ++i) {
      Argument& output = signature.outputs.items[i];
      const bool is_summed = position_of(names.outputs[i], names.summed) >= 0;
      const bool is_named = position_of(names.outputs[i], names.batched) >= 0;
      output.rows = is_summed ? Rows::kSummed : Rows::kBatched;
      named += is_summed + is_named;
      require(names.is_elementwise || is_summed != is_named, Mistake::kRows);
      require(!output.is_dynamic, Mistake::kRowsFromData);
    }
    require(has_batch && named == names.batched.size + names.summed.size,
            Mistake::kRows);
  }

  template <typename Result, typename... P>
  constexpr void check_rule(TypeList<P...>) {
    if (require(sizeof...(P) == signature.inputs.size,
                Mistake::kShapeParameters)) {
      [[maybe_unused]] Argument* input = signature.inputs.items;
      (check_rule_parameter<P>(*input++), ...);
    }
    require(std::is_same_v<Result, Shape> ||
                (std::is_void_v<Result> && !signature.outputs.size) ||
                std::is_same_v<Result, std::vector<Shape>> ||
                count(TypeList<Result>()) == signature.outputs.size,
            Mistake::kShapeResult);
  }

  template <typename P>
  constexpr void check_rule_parameter(Argument& input) {
    input.decides_shape = std::is_same_v<P, Sizes>;
    if (input.is_state()) {
      constexpr Argument kTaken = Parameter<P>::kArgument;
      require(
          kTaken.access == Access::kReadsState && kTaken.state == input.state,
          Mistake::kShapeOfState);
      return;
    }
    require(!input.decides_shape || input.access == Access::kValue,
            Mistake::kSizes);
    require(input.is_optional ? std::is_same_v<P, OptionalShape>
            : input.is_list() ? std::is_same_v<P, ShapeList>
                              : std::is_same_v<P, Shape> || input.decides_shape,
            Mistake::kShapeParameters);
    if (!input.decides_shape) return;
    const List<DType> only = {{input.dtype}, 1};
    for (const DType dtype : input.type_attr < 0
                                 ? only
                                 : signature.allowed_types[input.type_attr]) {
      require(dtype == DType::kInt32 || dtype == DType::kInt64,
              Mistake::kSizes);
    }
  }

  template <size_t kCount>
  static constexpr int count(TypeList<Shapes<kCount>>) {
    return kCount;
  }
  template <typename Other>
  static constexpr int count(TypeList<Other>) {
    return -1;
  }

  int named_lengths_ = 0;
};

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_SIGNATURE_H_
