// The three ways to launch a kernel.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_LAUNCHES_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_LAUNCHES_H_

#include <tuple>
#include <type_traits>
#include <utility>

#include "cuda_runtime_api.h"

namespace simulated_gpu {

template <typename Thread>
Closure closure_of(const Thread& thread) {
  return {new Thread(thread), sizeof(Thread),
          [](void* data) { (*static_cast<Thread*>(data))(); },
          [](void* data) { delete static_cast<Thread*>(data); }};
}

template <typename T>
bool points_to_function(const T& argument) {
  if constexpr (std::is_function_v<std::remove_pointer_t<T>>) {
    return argument != nullptr;
  } else {
    return false;
  }
}

template <typename Kernel, typename... Arguments>
cudaError_t launch(const cudaLaunchConfig_t& config, Kernel kernel,
                   Arguments... arguments) {
  static_assert((sizeof(Arguments) + ... + 0) <= 4096,
                "A kernel takes at most 4 KB of arguments.");
  if (!driver) return cudaErrorNoDevice;
  const cudaError_t error =
      driver->launch({config, &registers, &dynamic_shared,
                      closure_of([=] { kernel(arguments...); }),
                      (points_to_function(arguments) || ...)});
  if (error) last_error = error;
  return error;
}

// gpu/simulated/compile.py writes a call of this for kernel<<<...>>>.
template <typename Kernel>
auto chevrons(Kernel kernel, dim3 grid, dim3 block, size_t shared_bytes = 0,
              cudaStream_t stream = nullptr) {
  return [=](auto... arguments) {
    launch({grid, block, shared_bytes, stream}, kernel, arguments...);
  };
}

template <typename... Parameters, size_t... kIndex>
cudaError_t launch_unpacked(const cudaLaunchConfig_t& config,
                            void (*kernel)(Parameters...), void** arguments,
                            std::index_sequence<kIndex...>) {
  return launch(config, kernel,
                *static_cast<Parameters*>(arguments[kIndex])...);
}

}  // namespace simulated_gpu

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config,
                               void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return simulated_gpu::launch<decltype(kernel), Parameters...>(
      *config, kernel, std::forward<Arguments>(arguments)...);
}

// It needs the kernel's type, so pass the kernel itself, and not a void*.
template <typename... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid,
                             dim3 block, void** arguments,
                             size_t shared_bytes = 0,
                             cudaStream_t stream = nullptr) {
  return simulated_gpu::launch_unpacked(
      {grid, block, shared_bytes, stream}, kernel, arguments,
      std::index_sequence_for<Parameters...>());
}

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_LAUNCHES_H_
