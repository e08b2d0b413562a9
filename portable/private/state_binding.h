// The macro PORTABLE_STATE. Saving and restoring are ops like any other, whose
// structs call the state's members.

#ifndef PORTABLE_PRIVATE_STATE_BINDING_H_
#define PORTABLE_PRIVATE_STATE_BINDING_H_

#include "portable/private/binding.h"
#include "portable/private/registration.h"

// GCC then reports a mistake at the author's line, and quotes no macro.
#pragma GCC system_header

namespace portable::internal {

// These give the parameters of a const `save`, and of any `restore`.
template <typename Class, typename... P, bool kNoexcept>
TypeList<std::decay_t<P>...> parameters_of(void (Class::*)(P...)
                                               const noexcept(kNoexcept));
template <typename Class, typename... P, bool kNoexcept>
TypeList<std::decay_t<P>...> changing_parameters_of(
    void (Class::*)(P...) noexcept(kNoexcept));

template <typename Class>
auto find_save(int) -> Tensors<decltype(parameters_of(&Class::save))>;
template <typename Class>
Tensors<TypeList<>> find_save(...);
template <typename Class>
auto find_restore(int)
    -> Tensors<decltype(changing_parameters_of(&Class::restore))>;
template <typename Class>
Tensors<TypeList<>> find_restore(...);

// Gives the types of the tensors, or none unless both members have the same.
template <typename... T>
TypeList<T...> saved_types(TypeList<DynamicOutput<T>...>,
                           TypeList<Input<T>...>);
TypeList<> saved_types(...);

template <const auto& kState, typename = std::decay_t<decltype(kState)>>
class StateBinding;

template <const auto& kState, typename Class, typename Members, typename... Any>
class StateBinding<kState, Op<Class, Members, Any...>> {
  using Save = decltype(find_save<Class>(0));
  using Restore = decltype(find_restore<Class>(0));
  using Types =
      decltype(saved_types(typename Save::type(), typename Restore::type()));

  template <typename>
  struct Helpers;
  template <typename... T>
  struct Helpers<TypeList<T...>> {
    static constexpr int kCount = sizeof...(T);

    struct Saver {
      static Shape shape(const Class&) { return Shape::of_unknown_rank(); }
      static void compute(Context& context, const Class& state,
                          DynamicOutput<T>... tensors) {
        if constexpr (Save::kTakesContext) {
          state.save(context, tensors...);
        } else {
          state.save(tensors...);
        }
      }
    };

    struct Restorer {
      static void compute(Context& context, Class& state, Input<T>... tensors) {
        if constexpr (Restore::kTakesContext) {
          state.restore(context, tensors...);
        } else {
          state.restore(tensors...);
        }
      }
    };
  };

  template <typename Kernel>
  static constexpr Op<Kernel> declare(bool are_outputs) {
    Op<Kernel> op = Op<Kernel>(kState.names.op).inputs("tfop_state");
    for (const char* name : kState.names.saved)
      (are_outputs ? op.names.outputs : op.names.inputs).add(name);
    return op;
  }

  static constexpr auto kSave = declare<typename Helpers<Types>::Saver>(true);
  static constexpr auto kRestore =
      declare<typename Helpers<Types>::Restorer>(false);
  static constexpr SignatureBuilder kBuilt{kState, SignatureBuilder::OfState()};

  static constexpr Mistake first_mistake() {
    if (kBuilt.mistake != Mistake::kNone) return kBuilt.mistake;
    if (!Helpers<Types>::kCount) return Mistake::kSaveAndRestore;
    if (Helpers<Types>::kCount != kState.names.saved.size)
      return Mistake::kSavedCount;
    return Binding<kRestore>::kMistake;
  }
  static constexpr Mistake kMistake = first_mistake();

 public:
  static constexpr bool is_free_of(Mistake mistake) {
    return kMistake != mistake;
  }

  static bool announce() {
    if constexpr (kMistake == Mistake::kNone) {
      using Made = Objects<kState, Class>;
      static constexpr OpInfo kInfo = {kState.names,   kBuilt.signature,
                                       Made::defaults, Made::template create<>,
                                       nullptr,        Made::destroy,
                                       nullptr,        nullptr,
                                       nullptr};
      add_state(state_type_of<Class>, {&kInfo, Made::template create<false>},
                Binding<kSave>::info(), Binding<kRestore>::info(), kAddOp);
    }
    return true;
  }
};

}  // namespace portable::internal

// Registers the class that a portable::State declares. Use it outside any
// function.
#define PORTABLE_STATE(...) \
  PORTABLE_NUMBERED(StateBinding, __COUNTER__, __VA_ARGS__)

#endif  // PORTABLE_PRIVATE_STATE_BINDING_H_
