// Makes an OpInfo from an op's declaration.

#ifndef PORTABLE_PRIVATE_BINDING_H_
#define PORTABLE_PRIVATE_BINDING_H_

#include <type_traits>
#include <utility>

#include "portable/private/attrs.h"
#include "portable/private/gradient_match.h"
#include "portable/private/invoke.h"
#include "portable/private/op_info.h"
#include "portable/private/reflection.h"
#include "portable/private/signature.h"

namespace portable::internal {

template <const auto& kOp, typename = std::decay_t<decltype(kOp)>>
class Binding;

template <const auto& kOp, typename Kernel, typename Members, typename Gradient,
          typename... TypeLists>
class Binding<kOp, Op<Kernel, Members, Gradient, TypeLists...>> {
 public:
  static constexpr bool is_free_of(Mistake mistake) {
    return kMistake != mistake;
  }

  static bool announce() {
    if constexpr (kMistake == Mistake::kNone) {
      static constexpr OpInfo kInfo = {kOp.names,
                                       kBuilt.signature,
                                       defaults,
                                       create,
                                       raw_creator<Kernel>(0),
                                       destroy,
                                       apply_rule<&Kernel::shape>,
                                       partial_rule<Kernel>(0),
                                       compute_for};
#ifdef TFOP_RENAMES_OPS
      register_renamed_op(kInfo);
#else
      register_op(kInfo);
#endif
    }
    return true;
  }

 private:
  static constexpr SignatureBuilder kBuilt{kOp};
  static constexpr Mistake kMistake = first_mistake(kOp, kBuilt);
  static constexpr int kInputs = kOp.names.inputs.size;
  static constexpr int kOutputs = kOp.names.outputs.size;

  static void defaults([[maybe_unused]] AttrValue* values) {
    if constexpr (Members::kCount > 0) {
      const Kernel kernel = Kernel();
      for_each_member(kOp.members, [&](int index, auto member) {
        const Names::Attr& attr = kOp.names.attrs[index];
        if (!attr.is_required) write_attr(attr, kernel.*member, values[index]);
      });
    }
  }

  template <typename SetAttrs>
  static void* create_with(const SetAttrs& set_attrs) {
    Kernel* kernel = new Kernel();
    try {
      set_attrs(*kernel);
      if constexpr (kCanCallInit<Kernel>) kernel->init();
    } catch (...) {
      delete kernel;
      throw;
    }
    return kernel;
  }

  static void* create([[maybe_unused]] const AttrValue* values) {
    return create_with([&]([[maybe_unused]] Kernel& kernel) {
      for_each_member(kOp.members, [&](int index, auto member) {
        read_attr(kOp.names.attrs[index], values[index], kernel.*member);
      });
    });
  }

  using RawCreator = void* (*)(RawOptions);
  template <typename K, typename = decltype(std::declval<K&>().read_options(
                            std::declval<RawOptions&>()))>
  static constexpr RawCreator raw_creator(int) {
    return [](RawOptions options) {
      return create_with([&](K& kernel) { kernel.read_options(options); });
    };
  }
  template <typename K>
  static constexpr RawCreator raw_creator(...) {
    return nullptr;
  }

  static void destroy(void* kernel) { delete static_cast<Kernel*>(kernel); }

  template <typename P>
  static decltype(auto) rule_argument(const Arguments& inputs, int index) {
    if constexpr (std::is_same_v<P, ShapeList> ||
                  std::is_same_v<P, OptionalShape>) {
      return P(inputs.begin(index), inputs.length(index));
    } else if constexpr (std::is_same_v<P, Sizes>) {
      return Sizes(*inputs.begin(index));
    } else {
      return static_cast<const Shape&>(inputs.begin(index)->shape);
    }
  }

  template <auto kRule, typename... P, int... kIndex>
  static auto call_rule(const void* kernel,
                        [[maybe_unused]] const Arguments& inputs,
                        TypeList<P...>, std::integer_sequence<int, kIndex...>) {
    return call_member<Kernel>(kRule, kernel,
                               rule_argument<P>(inputs, kIndex)...);
  }

  template <auto kRule>
  static void apply_rule(const void* kernel, const Arguments& inputs,
                         const Arguments& outputs) {
    const auto result = call_rule<kRule>(
        kernel, inputs, typename Function<decltype(kRule)>::Parameters(),
        std::make_integer_sequence<int, kInputs>());
    if constexpr (std::is_same_v<decltype(result), const Shape>) {
      set_all_shapes(outputs, result);
    } else if constexpr (std::is_same_v<decltype(result),
                                        const Shapes<kOutputs>>) {
      set_argument_shapes(outputs, result.data());
    } else {
      set_tensor_shapes(outputs, result.data(), result.size());
    }
  }

  template <typename K, typename Pointer = decltype(&K::partial_shape)>
  static constexpr ShapeRule partial_rule(int) {
    static_assert(Function<Pointer>::kIsStatic,
                  "partial_shape sees no attribute, so make it static.");
    return apply_rule<&K::partial_shape>;
  }
  template <typename K>
  static constexpr ShapeRule partial_rule(...) {
    return nullptr;
  }

  template <typename Chosen>
  static void compute(const void* kernel, Call& call) {
    const auto function = find_compute<Kernel>(Chosen(), 0);
    using Found = Tensors<
        typename Function<std::decay_t<decltype(function)>>::Parameters>;
    const auto indices = std::make_integer_sequence<int, kInputs + kOutputs>();
    if constexpr (Found::kTakesContext) {
      call_compute<Kernel>(function, kernel, call, typename Found::type(),
                           indices, Context(call.executor, &call));
    } else {
      call_compute<Kernel>(function, kernel, call, typename Found::type(),
                           indices);
    }
  }

  struct Maker {
    template <typename Chosen>
    static ComputeFunction make(Chosen) {
      return compute<Chosen>;
    }
  };

  static ComputeFunction compute_for(const DType* dtypes) {
    return choose_types<Maker>(dtypes, TypeList<>(), TypeLists()...);
  }
};

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_BINDING_H_
