// Checks at compile time that an op fits the op that computes its gradient.

#ifndef PORTABLE_PRIVATE_GRADIENT_MATCH_H_
#define PORTABLE_PRIVATE_GRADIENT_MATCH_H_

#include <string_view>
#include <type_traits>

#include "portable/private/signature.h"

namespace portable::internal {

class GradientMatch {
 public:
  struct Declared {
    const Names& names;
    const Signature& signature;
  };

  constexpr GradientMatch(Declared op, Declared gradient)
      : op_(op), gradient_(gradient) {}

  constexpr Mistake mistake() const {
    const Names &own = op_.names, &other = gradient_.names;
    for (int i = 0; i < other.inputs.size; ++i) {
      const std::string_view name = other.inputs[i];
      const int as_input = input(name), as_output = output(name);
      const int as_gradient = output(without_prefix(name));
      const int meanings =
          (as_input >= 0) + (as_output >= 0) + (as_gradient >= 0);
      if (meanings > 1) return Mistake::kGradientAmbiguous;
      if (meanings == 0) return Mistake::kGradientInput;
      const Argument meant =
          as_input >= 0
              ? op_.signature.inputs[as_input]
              : op_.signature.outputs[as_output >= 0 ? as_output : as_gradient];
      const Argument& taken = gradient_.signature.inputs[i];
      if (!are_alike(meant, taken) || meant.is_optional != taken.is_optional)
        return Mistake::kGradientType;
    }
    for (int i = 0; i < other.outputs.size; ++i) {
      const int at = input(without_prefix(other.outputs[i]));
      if (at < 0) return Mistake::kGradientOutput;
      if (!are_alike(op_.signature.inputs[at], gradient_.signature.outputs[i]))
        return Mistake::kGradientType;
    }
    if (!has_the_attributes()) return Mistake::kGradientAttr;
    for (const char* name : own.without_gradient) {
      if (input(name) < 0 && output(name) < 0) return Mistake::kNoGradientName;
    }
    const bool is_whole =
        are_covered(own.inputs, op_.signature.inputs, other.outputs) &&
        are_covered(own.outputs, op_.signature.outputs, other.inputs);
    return is_whole ? Mistake::kNone : Mistake::kGradientMissing;
  }

 private:
  static constexpr std::string_view without_prefix(std::string_view name) {
    return name.substr(0, 2) == "d_" ? name.substr(2) : "";
  }

  // These give positions, as under UBSan no test of a pointer is a constant.
  constexpr int input(std::string_view name) const {
    return position_of(name, op_.names.inputs);
  }
  constexpr int output(std::string_view name) const {
    return position_of(name, op_.names.outputs);
  }

  static constexpr std::string_view type_of(Declared op, const Argument& each) {
    return each.type_attr < 0 ? "" : op.names.type_attrs[each.type_attr].name;
  }
  static constexpr std::string_view length_of(Declared op,
                                              const Argument& each) {
    const bool is_list = each.is_list() && !each.is_optional;
    return is_list ? op.signature.lengths[each.length].name : "";
  }
  constexpr bool are_alike(const Argument& own, const Argument& other) const {
    return own.dtype == other.dtype && own.is_state() == other.is_state() &&
           type_of(op_, own) == type_of(gradient_, other) &&
           length_of(op_, own) == length_of(gradient_, other);
  }

  constexpr bool has_the_attributes() const {
    int found = 0;
    for (int i = 0; i < gradient_.names.attrs.size; ++i) {
      for (int own = 0; own < op_.names.attrs.size; ++own) {
        const AttrType a = op_.signature.attrs[own];
        const AttrType b = gradient_.signature.attrs[i];
        found += std::string_view(op_.names.attrs[own].name) ==
                     gradient_.names.attrs[i].name &&
                 a.kind == b.kind && a.is_list == b.is_list &&
                 a.meaning == b.meaning;
      }
    }
    for (int i = 0; i < gradient_.names.type_attrs.size; ++i) {
      for (int own = 0; own < op_.names.type_attrs.size; ++own) {
        found += std::string_view(op_.names.type_attrs[own].name) ==
                     gradient_.names.type_attrs[i].name &&
                 !(floats_in(op_.signature.allowed_types[own]) &
                   ~floats_in(gradient_.signature.allowed_types[i]));
      }
    }
    return found ==
           gradient_.names.attrs.size + gradient_.names.type_attrs.size;
  }

  // Returns a bit for each dtype that has gradients.
  static constexpr uint32_t floats_in(const List<DType>& dtypes) {
    uint32_t bits = 0;
    for (const DType dtype : dtypes) bits |= has_gradients(dtype) << int(dtype);
    return bits;
  }

  // A framework would take a gradient that is left out for zero.
  constexpr bool are_covered(const List<const char*>& names,
                             const List<Argument>& arguments,
                             const List<const char*>& gradients) const {
    for (int i = 0; i < names.size; ++i) {
      const int type = arguments[i].type_attr;
      const bool may_be_float =
          type < 0 ? has_gradients(arguments[i].dtype)
                   : floats_in(op_.signature.allowed_types[type]) != 0;
      int count = position_of(names[i], op_.names.without_gradient) >= 0;
      for (const char* each : gradients)
        count += without_prefix(each) == names[i];
      if (count > 1 || (may_be_float && !count)) return false;
    }
    return true;
  }

  Declared op_, gradient_;
};

// The other op's own PORTABLE_OP reports a mistake in its declaration.
template <typename Declaration>
constexpr Mistake first_mistake(const Declaration& op,
                                const SignatureBuilder& built) {
  if (built.mistake != Mistake::kNone) return built.mistake;
  if constexpr (std::is_same_v<decltype(op.gradient_op), const void*>) {
    return op.names.without_gradient.size ? Mistake::kNoGradientName
                                          : Mistake::kNone;
  } else {
    const SignatureBuilder other(*op.gradient_op);
    if (other.mistake != Mistake::kNone) return Mistake::kNone;
    return GradientMatch({op.names, built.signature},
                         {op.gradient_op->names, other.signature})
        .mistake();
  }
}

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_GRADIENT_MATCH_H_
