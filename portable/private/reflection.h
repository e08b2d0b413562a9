// Reads an op's struct at compile time.

#ifndef PORTABLE_PRIVATE_REFLECTION_H_
#define PORTABLE_PRIVATE_REFLECTION_H_

#include <string_view>
#include <type_traits>
#include <utility>

#include "portable/context.h"
#include "portable/gpu_context.h"
#include "portable/lists.h"
#include "portable/optional.h"
#include "portable/private/op_info.h"
#include "portable/sizes.h"
#include "portable/tensor.h"

namespace portable::internal {

// Stands for a template parameter of `compute`, to show which tensors have it.
template <int kIndex>
struct Placeholder {};

template <typename T>
inline constexpr Argument kArgumentOf = {dtype_of<T>()};
template <int kIndex>
inline constexpr Argument kArgumentOf<Placeholder<kIndex>> = {DType::kNone,
                                                              kIndex};

enum class Role { kOther, kInput, kOutput, kDynamicOutput };

template <Role kItsRole, typename T, bool kList = false, bool kOptional = false>
struct ParameterOf {
  static constexpr bool kIsList = kList, kIsOptional = kOptional;
  static constexpr Role kRole = kItsRole;
  static constexpr Argument kArgument = kArgumentOf<T>;
};
template <typename P>
struct Parameter : ParameterOf<Role::kOther, bool> {};
template <typename T>
struct Parameter<Input<T>> : ParameterOf<Role::kInput, T> {};
template <typename T>
struct Parameter<Output<T>> : ParameterOf<Role::kOutput, T> {};
template <typename T>
struct Parameter<DynamicOutput<T>> : ParameterOf<Role::kDynamicOutput, T> {};
template <typename T>
struct Parameter<Inputs<T>> : ParameterOf<Role::kInput, T, true> {};
template <typename T>
struct Parameter<OptionalInput<T>> : ParameterOf<Role::kInput, T, true, true> {
};
template <typename T>
struct Parameter<Outputs<T>> : ParameterOf<Role::kOutput, T, true> {};
template <typename T>
struct Parameter<Variable<T>> : ParameterOf<Role::kInput, T> {
  static constexpr Argument kArgument = [] {
    Argument argument = kArgumentOf<T>;
    argument.access = Access::kVariable;
    return argument;
  }();
};

template <typename Class>
inline StateType state_type_of;

// Stands for a reference to a state, and keeps whether that is const.
template <typename Class>
struct StateOf {
  using type = Class;
};
template <typename Class>
struct Parameter<StateOf<Class>> : ParameterOf<Role::kInput, int64_t> {
  static constexpr Argument kArgument = [] {
    Argument argument = kArgumentOf<int64_t>;
    argument.access =
        std::is_const_v<Class> ? Access::kReadsState : Access::kChangesState;
    argument.state = &state_type_of<std::remove_const_t<Class>>;
    return argument;
  }();
};

template <typename P, typename = void>
struct Taken {
  using type = std::decay_t<P>;
};
template <typename Class>
struct Taken<Class&, std::void_t<decltype(&Class::restore)>> {
  using type = StateOf<Class>;
};

// Describes a static or const member function. Any other could race with
// itself.
template <typename Pointer>
struct Function {
  static constexpr bool kIsValid = false, kIsStatic = false;
  using Result = void;
  using Parameters = TypeList<>;
};
template <typename R, typename... P, bool kNoexcept>
struct Function<R (*)(P...) noexcept(kNoexcept)> {
  static constexpr bool kIsValid = true, kIsStatic = true;
  using Result = R;
  using Parameters = TypeList<typename Taken<P>::type...>;
};
template <typename R, typename Class, typename... P, bool kNoexcept>
struct Function<R (Class::*)(P...) const noexcept(kNoexcept)>
    : Function<R (*)(P...)> {
  static constexpr bool kIsStatic = false;
};

// Each of these gives a pointer to the function, or else nullptr. They are not
// constexpr, or nvcc would look for the function on the GPU.
template <typename Kernel, typename... T>
auto find_compute(TypeList<T...>, int)
    -> decltype(&Kernel::template compute<T...>) {
  return &Kernel::template compute<T...>;
}
template <typename Kernel>
auto find_compute(TypeList<>, long) -> decltype(&Kernel::compute) {
  return &Kernel::compute;
}
template <typename Kernel>
std::nullptr_t find_compute(...) {
  return nullptr;
}

template <typename Kernel>
auto find_shape(int) -> decltype(&Kernel::shape);
template <typename Kernel>
std::nullptr_t find_shape(...);

template <typename Kernel>
constexpr bool kHasShapeRule =
    !std::is_null_pointer_v<decltype(find_shape<Kernel>(0))>;

template <typename Kernel, typename = void>
constexpr bool kCanCallInit = false;
template <typename Kernel>
constexpr bool kCanCallInit<Kernel, decltype(std::declval<Kernel&>().init())> =
    true;

// Any `init` in Kernel, even a private one, makes the name ambiguous here.
struct WithInit {
  int init;
};
template <typename Kernel>
struct BesideInit
    : std::conditional_t<std::is_final_v<Kernel>, TypeList<>, Kernel>,
      WithInit {};

template <typename Kernel, typename = void>
constexpr bool kMentionsInit = true;
template <typename Kernel>
constexpr bool
    kMentionsInit<Kernel, decltype(void(&BesideInit<Kernel>::init))> = false;

// The compiler spells a value that no enumerator has as a cast: (Enum)2.
template <auto kValue>
constexpr bool is_enumerator() {
#ifdef __CUDACC__
  return true;  // nvcc spells both kinds alike.
#else
  const std::string_view spelling = __PRETTY_FUNCTION__;
  const char last = spelling[spelling.find_last_not_of("0123456789]")];
  return last != ')';
#endif
}

// Counts the values 0, 1... up to the first that has no enumerator.
template <typename Enum, int... kValue>
constexpr int count_enumerators(std::integer_sequence<int, kValue...>) {
  int count = 0;
  (void)((is_enumerator<Enum(kValue)>() && ++count) && ...);
  return count;
}

template <int... kIndex>
TypeList<Placeholder<kIndex>...> placeholders(
    std::integer_sequence<int, kIndex...>);

// The tensors of `compute` are its parameters, but for a leading Context.
template <typename Parameters>
struct Tensors {
  static constexpr bool kTakesContext = false;
  using type = Parameters;
};
template <typename... P>
struct Tensors<TypeList<Context, P...>> {
  static constexpr bool kTakesContext = true;
  using type = TypeList<P...>;
};

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_REFLECTION_H_
