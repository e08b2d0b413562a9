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

#ifdef TFOP_RENAMES_OPS
static constexpr AddOp kAddOp = register_renamed_op;
#else
static constexpr AddOp kAddOp = register_op;
#endif

// Makes the objects of an op's struct, or of a state's class.
template <const auto& kOp, typename Kernel>
struct Objects {
  static void defaults([[maybe_unused]] AttrValue* values) {
    if constexpr (decltype(kOp.members)::kCount > 0) {
      const Kernel kernel = Kernel();
      for_each_member(kOp.members, [&](int index, auto member) {
        const Names::Attr& attr = kOp.names.attrs[index];
        if (!attr.is_required) write_attr(attr, kernel.*member, values[index]);
      });
    }
  }

  template <bool kCallsInit = true, typename SetAttrs>
  static void* create_with(const SetAttrs& set_attrs) {
    Kernel* kernel = new Kernel();
    try {
      set_attrs(*kernel);
      if constexpr (kCallsInit && kCanCallInit<Kernel>) kernel->init();
    } catch (...) {
      delete kernel;
      throw;
    }
    return kernel;
  }

  template <bool kCallsInit = true>
  static void* create([[maybe_unused]] const AttrValue* values) {
    return create_with<kCallsInit>([&]([[maybe_unused]] Kernel& kernel) {
      for_each_member(kOp.members, [&](int index, auto member) {
        read_attr(kOp.names.attrs[index], values[index], kernel.*member);
      });
    });
  }

  static void destroy(void* kernel) { delete static_cast<Kernel*>(kernel); }
};

template <const auto& kOp, typename = std::decay_t<decltype(kOp)>>
class Binding;

template <const auto& kOp, typename Kernel, typename Members, typename Gradient,
          typename... TypeLists>
class Binding<kOp, Op<Kernel, Members, Gradient, TypeLists...>> {
  using Made = Objects<kOp, Kernel>;

 public:
  static constexpr SignatureBuilder kBuilt{kOp};
  static constexpr Mistake kMistake = first_mistake(kOp, kBuilt);

  static constexpr bool is_free_of(Mistake mistake) {
    return kMistake != mistake;
  }

  static const OpInfo& info() {
    static constexpr OpInfo kInfo = {kOp.names,
                                     kBuilt.signature,
                                     Made::defaults,
                                     Made::template create<>,
                                     raw_creator<Kernel>(0),
                                     Made::destroy,
                                     rule(),
                                     partial_rule<Kernel>(0),
                                     compute_for};
    return kInfo;
  }

  static bool announce() {
    if constexpr (kMistake == Mistake::kNone) add_with_helpers(info(), kAddOp);
    return true;
  }

 private:
  static constexpr int kInputs = kOp.names.inputs.size;
  static constexpr int kOutputs = kOp.names.outputs.size;

  using RawCreator = void* (*)(RawOptions);
  template <typename K, typename = decltype(std::declval<K&>().read_options(
                            std::declval<RawOptions&>()))>
  static constexpr RawCreator raw_creator(int) {
    return [](RawOptions options) {
      return Made::create_with(
          [&](K& kernel) { kernel.read_options(options); });
    };
  }
  template <typename K>
  static constexpr RawCreator raw_creator(...) {
    return nullptr;
  }

  template <typename P>
  static decltype(auto) rule_argument(const Arguments& inputs, int index) {
    if constexpr (std::is_same_v<P, ShapeList> ||
                  std::is_same_v<P, OptionalShape>) {
      return P(inputs.begin(index), inputs.length(index));
    } else if constexpr (std::is_same_v<P, Sizes>) {
      return Sizes(*inputs.begin(index));
    } else if constexpr (Parameter<P>::kArgument.is_state()) {
      return *static_cast<typename P::type*>(inputs.begin(index)->data);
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
    using Rule = Function<decltype(kRule)>;
    using Result = std::decay_t<typename Rule::Result>;
    const auto call = [&] {
      return call_rule<kRule>(kernel, inputs, typename Rule::Parameters(),
                              std::make_integer_sequence<int, kInputs>());
    };
    if constexpr (std::is_void_v<Result>) {
      call();
    } else if constexpr (std::is_same_v<Result, Shape>) {
      set_all_shapes(outputs, call());
    } else if constexpr (std::is_same_v<Result, Shapes<kOutputs>>) {
      set_argument_shapes(outputs, call().data());
    } else {
      const Result shapes = call();
      set_tensor_shapes(outputs, shapes.data(), shapes.size());
    }
  }

  static constexpr ShapeRule rule() {
    if constexpr (kHasShapeRule<Kernel>) {
      return apply_rule<&Kernel::shape>;
    } else {
      return [](const void*, const Arguments&, const Arguments&) {};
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
