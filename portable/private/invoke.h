// Calls a function of an op's struct, for the bindings of both devices.

#ifndef PORTABLE_PRIVATE_INVOKE_H_
#define PORTABLE_PRIVATE_INVOKE_H_

#include <utility>

#include "portable/private/op_info.h"
#include "portable/private/reflection.h"

namespace portable::internal {

template <typename Kernel, typename Pointer, typename... Arguments>
auto call_member(Pointer function, [[maybe_unused]] const void* kernel,
                 Arguments&&... arguments) {
  if constexpr (Function<Pointer>::kIsStatic) {
    return function(arguments...);
  } else {
    return (static_cast<const Kernel*>(kernel)->*function)(arguments...);
  }
}

// `index` counts the inputs, and then the outputs.
template <typename P>
decltype(auto) tensor_of(Call& call, int index) {
  constexpr bool kIsInput = Parameter<P>::kRole == Role::kInput;
  const Arguments& side = kIsInput ? call.inputs : call.outputs;
  const int at = kIsInput ? index : index - call.inputs.size;
  if constexpr (Parameter<P>::kArgument.is_state()) {
    return *static_cast<typename P::type*>(side.begin(at)->data);
  } else if constexpr (Parameter<P>::kRole == Role::kDynamicOutput) {
    return P(call, side.starts[at]);
  } else if constexpr (Parameter<P>::kIsList) {
    return P(side.begin(at), side.length(at));
  } else {
    return P(*side.begin(at));
  }
}

// `context` is one argument that comes before the tensors, or none.
template <typename Kernel, typename Pointer, typename... P, int... kIndex,
          typename... Context>
void call_compute(Pointer function, const void* kernel, Call& call,
                  TypeList<P...>, std::integer_sequence<int, kIndex...>,
                  Context&&... context) {
  call_member<Kernel>(function, kernel, context...,
                      tensor_of<P>(call, kIndex)...);
}

// Picks one type from each list in turn, which compiles every combination.
// Returns Maker::make(those that `dtypes` names), or else null.
template <typename Maker, typename... Chosen>
ComputeFunction choose_types(const DType*, TypeList<Chosen...> chosen) {
  return Maker::make(chosen);
}
template <typename Maker, typename... Chosen, typename... T, typename... Lists>
ComputeFunction choose_types(const DType* dtypes, TypeList<Chosen...>,
                             TypeList<T...>, Lists... rest) {
  ComputeFunction found = nullptr;
  ((found =
        *dtypes == dtype_of<T>()
            ? choose_types<Maker>(dtypes + 1, TypeList<Chosen..., T>(), rest...)
            : found),
   ...);
  return found;
}

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_INVOKE_H_
