// The part of CUDA's runtime that the simulated GPU has. Each function finds
// its namesake in the simulated driver, so a library loads without one.

#ifndef GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_API_H_
#define GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_API_H_

#include <dlfcn.h>

#include "tfop_simulated_abi.h"

#define CUDART_VERSION 12000
#define __host__
#define __device__
#define __constant__
#define __forceinline__ inline
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))

// gpu/simulated/compile.py rewrites these two, but an editor cannot.
#if defined(TFOP_SIMULATED_GPU) && !defined(TFOP_NOT_REWRITTEN)
#define __global__ __global__
#define __launch_bounds__ __launch_bounds__
#else
#define __global__
#define __launch_bounds__(...)
#endif

#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaEventDefault 0
#define cudaEventDisableTiming 2

#pragma GCC visibility push(hidden)

namespace simulated_gpu {

// The wheel builder looks for this name, and refuses a library that has it.
inline void* find(const char* name) {
  void* library = dlopen("libtfop_simulated_gpu.so", RTLD_NOW | RTLD_NODELETE);
  return library ? dlsym(library, name) : nullptr;
}

inline Registers registers;
inline DynamicShared dynamic_shared;
inline thread_local cudaError_t last_error = cudaSuccess;

// This is null in a process that has no simulated GPU.
inline const Driver* const driver = [] {
  const auto attach = reinterpret_cast<Attach*>(find("tfop_simulated_attach"));
  return attach ? attach(&registers) : nullptr;
}();

template <typename... Arguments>
cudaError_t call(const char* name, Arguments... arguments) {
  const auto function =
      reinterpret_cast<cudaError_t (*)(Arguments...)>(find(name));
  if (function) return function(arguments...);
  return driver ? cudaErrorNotSupported : cudaErrorNoDevice;
}

}  // namespace simulated_gpu

inline const char* cudaGetErrorString(cudaError_t error) {
  const auto describe = reinterpret_cast<const char* (*)(cudaError_t)>(
      simulated_gpu::find(__func__));
  return describe ? describe(error)
                  : "this library is built for the simulated GPU, and the "
                    "process has none";
}

inline const char* cudaGetErrorName(cudaError_t error) {
  return cudaGetErrorString(error);
}

// A faulty launch ends the process, so only a test's controls make one fail.
inline cudaError_t cudaPeekAtLastError() {
  return simulated_gpu::driver ? simulated_gpu::last_error : cudaErrorNoDevice;
}
inline cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  simulated_gpu::last_error = cudaSuccess;
  return error;
}

// clang-format off
#define TFOP_FORWARD(...) { return simulated_gpu::call(__func__, __VA_ARGS__); }
inline cudaError_t cudaGetDeviceCount(int* count) TFOP_FORWARD(count)
inline cudaError_t cudaGetDevice(int* device) TFOP_FORWARD(device)
inline cudaError_t cudaSetDevice(int device) TFOP_FORWARD(device)
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) TFOP_FORWARD(properties, device)
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) TFOP_FORWARD(value, attribute, device)
inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return simulated_gpu::call("cuMemGetInfo_v2", free, total); }
inline cudaError_t cudaDriverGetVersion(int* version) TFOP_FORWARD(version)
inline cudaError_t cudaRuntimeGetVersion(int* version) TFOP_FORWARD(version)
inline cudaError_t cudaDeviceSynchronize() { return simulated_gpu::call(__func__); }
#define TFOP_COUNT_ORDERED_USES(change) simulated_gpu::call("tfop_count_ordered_uses", change)

template <typename T> cudaError_t cudaMalloc(T** memory, size_t bytes) TFOP_FORWARD(memory, bytes)
template <typename T> cudaError_t cudaMallocAsync(T** memory, size_t bytes, cudaStream_t stream) TFOP_FORWARD(memory, bytes, stream)
template <typename T> cudaError_t cudaMallocHost(T** memory, size_t bytes) TFOP_FORWARD(memory, bytes)
inline cudaError_t cudaFree(void* memory) TFOP_FORWARD(memory)
inline cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) TFOP_FORWARD(memory, stream)
inline cudaError_t cudaFreeHost(void* memory) TFOP_FORWARD(memory)

inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) TFOP_FORWARD(to, from, bytes, kind)
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream = nullptr) TFOP_FORWARD(to, from, bytes, kind, stream)
template <typename T> cudaError_t cudaMemcpyToSymbolAsync(T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t stream = nullptr) {
  if (offset + bytes > sizeof symbol) return cudaErrorInvalidValue;
  return simulated_gpu::call("cuMemcpyAsync", (char*)&symbol + offset, from, bytes, stream);
}
template <typename T> cudaError_t cudaMemcpyToSymbol(T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind = cudaMemcpyDefault) {
  if (offset + bytes > sizeof symbol) return cudaErrorInvalidValue;
  return simulated_gpu::call("cuMemcpy", (char*)&symbol + offset, from, bytes);
}
inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result, const void* pointer) TFOP_FORWARD(result, pointer)
inline cudaError_t cudaMemset(void* to, int byte, size_t bytes) TFOP_FORWARD(to, byte, bytes)
inline cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream = nullptr) TFOP_FORWARD(to, byte, bytes, stream)
inline cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream = nullptr) TFOP_FORWARD(to, pitch, byte, width, height, stream)

inline cudaError_t cudaStreamCreate(cudaStream_t* stream) TFOP_FORWARD(stream)
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) TFOP_FORWARD(stream, flags)
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) TFOP_FORWARD(stream)
inline cudaError_t cudaStreamQuery(cudaStream_t stream) TFOP_FORWARD(stream)
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) TFOP_FORWARD(stream)
inline cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0) TFOP_FORWARD(stream, event, flags)

inline cudaError_t cudaEventCreate(cudaEvent_t* event) TFOP_FORWARD(event)
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) TFOP_FORWARD(event, flags)
inline cudaError_t cudaEventDestroy(cudaEvent_t event) TFOP_FORWARD(event)
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr) TFOP_FORWARD(event, stream)
inline cudaError_t cudaEventQuery(cudaEvent_t event) TFOP_FORWARD(event)
inline cudaError_t cudaEventSynchronize(cudaEvent_t event) TFOP_FORWARD(event)
// This lets a program that times a kernel build. It always fails.
inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) TFOP_FORWARD(milliseconds, start, end)
#undef TFOP_FORWARD
// clang-format on

#pragma GCC visibility pop

#endif  // GPU_SIMULATED_INCLUDE_CUDA_RUNTIME_API_H_
