// Stands in for CUDA's header of this name, under --config=simulated_gpu.

#ifndef GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_H_
#define GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_H_

#include <tuple>
#include <utility>

#include "cuda_runtime_api.h"

#define TFOP_VECTORS(name, T)                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };           \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { \
    T x, y, z, w;                                              \
  };                                                           \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }   \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define TFOP_TRIPLE(name, T)     \
  struct name##3 { T x, y, z; }; \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }
// clang-format off
TFOP_VECTORS(char, signed char) TFOP_VECTORS(uchar, unsigned char)
TFOP_VECTORS(short, short) TFOP_VECTORS(ushort, unsigned short)
TFOP_VECTORS(int, int) TFOP_VECTORS(uint, unsigned)
TFOP_VECTORS(longlong, long long) TFOP_VECTORS(ulonglong, unsigned long long)
TFOP_VECTORS(float, float) TFOP_VECTORS(double, double)
TFOP_TRIPLE(int, int) TFOP_TRIPLE(float, float) TFOP_TRIPLE(double, double)
#undef TFOP_VECTORS
#undef TFOP_TRIPLE

namespace simulated_gpu {
  // clang-format on

  template <typename Thread>
  cudaError_t launch(const cudaLaunchConfig_t& config, const Thread& thread) {
    static_assert(sizeof(Thread) <= 4096 + sizeof(void*),
                  "A kernel takes at most 4 KB of arguments.");
    if (!driver) return cudaErrorNoDevice;
    return driver->launch(
        {config, &registers, new Thread(thread), sizeof(Thread),
         [](void* closure) { (*static_cast<Thread*>(closure))(); },
         [](void* closure) { delete static_cast<Thread*>(closure); }});
  }

  // gpu/simulated/compile.py writes a call of this for kernel<<<...>>>.
  template <typename Kernel>
  auto chevrons(Kernel kernel, dim3 grid, dim3 block, size_t shared_bytes = 0,
                cudaStream_t stream = nullptr) {
    return [=](auto... arguments) {
      launch({grid, block, shared_bytes, stream},
             [=] { kernel(arguments...); });
    };
  }

  template <typename... Parameters, size_t... kIndex>
  std::tuple<Parameters...> unpack(void** arguments,
                                   std::index_sequence<kIndex...>) {
    return {*static_cast<Parameters*>(arguments[kIndex])...};
  }

}  // namespace simulated_gpu

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config,
                               void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return [&](Parameters... converted) {
    return simulated_gpu::launch(*config, [=] { kernel(converted...); });
  }(std::forward<Arguments>(arguments)...);
}

// It needs the kernel's type, so pass the kernel itself, and not a void*.
template <typename... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid,
                             dim3 block, void** arguments,
                             size_t shared_bytes = 0,
                             cudaStream_t stream = nullptr) {
  const auto copies = simulated_gpu::unpack<Parameters...>(
      arguments, std::index_sequence_for<Parameters...>());
  return simulated_gpu::launch({grid, block, shared_bytes, stream},
                               [=] { std::apply(kernel, copies); });
}

// //gpu:host_cuda defines this, for a kernel that is compiled as plain C++.
#ifdef TFOP_HOST_CUDA
#include <cstdlib>
#include <cstring>

#include "device_launch_parameters.h"
#include "tfop_simulated_controls.h"

namespace simulated_gpu {
inline const bool kIsPartOfTheCpu =
    tfop_simulated_controls()->is_part_of_the_cpu = true;
}  // namespace simulated_gpu
#endif

#endif  // GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_H_
