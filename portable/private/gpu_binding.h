// The macro PORTABLE_GPU_KERNEL.

#ifndef PORTABLE_PRIVATE_GPU_BINDING_H_
#define PORTABLE_PRIVATE_GPU_BINDING_H_

#include <type_traits>

#include "portable/declaration.h"
#include "portable/private/invoke.h"

// GCC then reports a mistake at the author's line, and quotes no macro.
#pragma GCC system_header

namespace portable::internal {

// Each of these gives a pointer to compute_gpu, or else nullptr.
template <typename Kernel, typename... T>
auto find_compute_gpu(TypeList<T...>, int)
    -> decltype(&Kernel::template compute_gpu<T...>) {
  return &Kernel::template compute_gpu<T...>;
}
template <typename Kernel>
auto find_compute_gpu(TypeList<>, long) -> decltype(&Kernel::compute_gpu) {
  return &Kernel::compute_gpu;
}
template <typename Kernel>
std::nullptr_t find_compute_gpu(...) {
  return nullptr;
}

template <typename T, typename... Listed>
constexpr bool is_among(TypeList<Listed...>) {
  return (std::is_same_v<T, Listed> || ...);
}

template <typename... P>
constexpr bool has_string_output(TypeList<P...>) {
  return ((Parameter<P>::kRole != Role::kInput &&
           Parameter<P>::kArgument.dtype == DType::kString) ||
          ...);
}

template <typename... P>
constexpr bool takes_state(TypeList<P...>) {
  return (Parameter<P>::kArgument.is_state() || ...);
}

template <typename... P>
constexpr auto indices_of(TypeList<P...>) {
  return std::make_integer_sequence<int, sizeof...(P)>();
}

template <typename... P>
TypeList<GpuContext, P...> after_gpu_context(TypeList<P...>);

// `Only` has the types that the GPU serves, or none to stand for all.
template <typename Declaration, typename Only, bool kIsCapturable>
class GpuBinding;

template <typename Kernel, typename Members, typename Gradient,
          typename... TypeLists, typename Only, bool kIsCapturable>
class GpuBinding<Op<Kernel, Members, Gradient, TypeLists...>, Only,
                 kIsCapturable> {
  template <typename T>
  static constexpr bool serves() {
    return !std::is_same_v<T, std::string> &&
           (std::is_same_v<Only, TypeList<>> || is_among<T>(Only()));
  }
  template <typename... T>
  static constexpr bool serves_any(TypeList<T...>) {
    return (serves<T>() || ...);
  }
  template <typename T>
  static constexpr bool is_declared() {
    return (is_among<T>(TypeLists()) || ...);
  }
  template <typename... T>
  static constexpr bool are_declared(TypeList<T...>) {
    return (is_declared<T>() && ...);
  }

  template <typename Chosen>
  using CpuTensors =
      typename Tensors<typename Function<decltype(find_compute<Kernel>(
          Chosen(), 0))>::Parameters>::type;
  using Stand = decltype(placeholders(
      std::make_integer_sequence<int, sizeof...(TypeLists)>()));
  using OnGpu = Function<decltype(find_compute_gpu<Kernel>(Stand(), 0))>;

  template <typename Chosen>
  static void compute(const void* kernel, Call& call) {
    GpuContext gpu(call.executor, kIsCapturable);
    gpu.run([&] {
      call_compute<Kernel>(find_compute_gpu<Kernel>(Chosen(), 0), kernel, call,
                           CpuTensors<Chosen>(),
                           indices_of(CpuTensors<Chosen>()), gpu);
    });
  }

 public:
  static constexpr bool kMatchesCompute =
      OnGpu::kIsValid && std::is_void_v<typename OnGpu::Result> &&
      std::is_same_v<typename OnGpu::Parameters,
                     decltype(after_gpu_context(CpuTensors<Stand>()))>;
  static constexpr bool kHasTypes =
      are_declared(Only()) && (serves_any(TypeLists()) && ...);
  static constexpr bool kHasStringOutput =
      has_string_output(CpuTensors<Stand>());
  static constexpr bool kTakesState = takes_state(CpuTensors<Stand>());

  template <typename... T>
  static ComputeFunction make(TypeList<T...>) {
    if constexpr (kMatchesCompute && (serves<T>() && ...)) {
      return compute<TypeList<T...>>;
    } else {
      return nullptr;
    }
  }

  static ComputeFunction compute_for(const DType* dtypes) {
    return choose_types<GpuBinding>(dtypes, TypeList<>(), TypeLists()...);
  }
};

template <const auto& kOp, typename... Only>
struct GpuBindingOf : GpuBinding<std::decay_t<decltype(kOp)>,
                                 typename Flatten<TypeList<>, Only...>::type,
                                 kOp.names.is_capturable> {
  static constexpr bool kFitsAGraph =
      !kOp.names.is_capturable ||
      (sizeof...(Only) == 0 && !kOp.names.is_stateful &&
       kOp.names.host_inputs.size == 0);

  static void announce() {
    static GpuKernel kernel = {kOp.names.op, GpuBindingOf::compute_for};
    register_gpu_kernel(kernel);
  }
};

}  // namespace portable::internal

#define PORTABLE_GPU_KERNEL_NUMBERED(number, ...) \
  PORTABLE_GPU_KERNEL_DEFINE(number, __VA_ARGS__)
// The priority puts it before each PORTABLE_OP of the library.
#define PORTABLE_GPU_KERNEL_DEFINE(number, ...)                                \
  using portable_gpu_##number =                                                \
      ::portable::internal::GpuBindingOf<__VA_ARGS__>;                         \
  __attribute__((constructor(1000))) static void portable_add_gpu_##number() { \
    portable_gpu_##number::announce();                                         \
  }                                                                            \
  static_assert(portable_gpu_##number::kMatchesCompute,                        \
                "The struct needs one public `compute_gpu` that is static or " \
                "const, and returns void. It takes a GpuContext&, and then "   \
                "the tensors of `compute`.");                                  \
  static_assert(!portable_gpu_##number::kHasStringOutput,                      \
                "A GPU holds no strings, so this op runs only on the CPU.");   \
  static_assert(!portable_gpu_##number::kTakesState,                           \
                "A state lies in the CPU's memory, so its ops run there.");    \
  static_assert(portable_gpu_##number::kFitsAGraph,                            \
                "A .capturable() op is not stateful, has no input in "         \
                ".host_memory, and runs on the GPU for all its types.");       \
  static_assert(portable_gpu_##number::kHasTypes,                              \
                "After the declaration, list only types that it has, and at "  \
                "least one of each .types<...>().")

// PORTABLE_GPU_KERNEL(kDeclaration) gives an op its struct's compute_gpu. Types
// after the declaration limit it to those. Use it outside any function.
#define PORTABLE_GPU_KERNEL(...) \
  PORTABLE_GPU_KERNEL_NUMBERED(__COUNTER__, __VA_ARGS__)

#endif  // PORTABLE_PRIVATE_GPU_BINDING_H_
