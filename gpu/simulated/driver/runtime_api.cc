// The functions of libcudart, for ops and for TensorFlow.

#include <cstring>
#include <vector>

#include "gpu/simulated/driver/copies.h"
#include "gpu/simulated/driver/device.h"
#include "gpu/simulated/driver/memory.h"

using namespace simulated_gpu;

namespace {

void check_direction(void* to, const void* from, cudaMemcpyKind kind) {
  if (controls.is_part_of_the_cpu) return;
  const int found = 2 * is_on_device(from) + is_on_device(to);
  if (kind == cudaMemcpyDefault || kind == found) return;
  const char* places[] = {"the host", "the device"};
  fail(
      "bad copy", "A copy is said to go from %s to %s, but goes from %s to %s.",
      places[kind / 2], places[kind % 2], places[found / 2], places[found % 2]);
}

cudaError_t allocated(void** result, void* memory) {
  return (*result = memory) ? cudaSuccess : cudaErrorMemoryAllocation;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  if (error == cudaErrorNotReady) return "device not ready";
  return "the simulated GPU does not support this";
}
const char* cudaGetErrorName(cudaError_t error) {
  return cudaGetErrorString(error);
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) {
  return *version = kCudaVersion, cudaSuccess;
}
cudaError_t cudaDriverGetVersion(int* version) {
  return cudaRuntimeGetVersion(version);
}

cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
cudaError_t cudaSetDevice(int device) {
  return device ? cudaErrorInvalidDevice : cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* result, int device) {
  static_assert(offsetof(cudaDeviceProp, multiProcessorCount) == 388 &&
                offsetof(cudaDeviceProp, maxThreadsPerMultiProcessor) == 624 &&
                sizeof(cudaDeviceProp) == 1032);
  *result = {};
  std::strcpy(result->name, kName);
  result->totalGlobalMem = kDeviceBytes;
  result->sharedMemPerBlock = kMostSharedBytes;
  result->regsPerBlock = kRegisters;
  result->warpSize = kWarpSize;
  result->maxThreadsPerBlock = kMostBlockThreads;
  result->maxThreadsDim[0] = result->maxThreadsDim[1] = kMostBlockThreads;
  result->maxThreadsDim[2] = 64;
  result->maxGridSize[0] = INT32_MAX;
  result->maxGridSize[1] = result->maxGridSize[2] = 65535;
  result->clockRate = kKilohertz;
  result->major = controls.capability / 10;
  result->minor = controls.capability % 10;
  result->multiProcessorCount = kMultiprocessors;
  result->maxThreadsPerMultiProcessor = kMultiprocessorThreads;
  result->sharedMemPerMultiprocessor = kMultiprocessorBytes;
  result->regsPerMultiprocessor = kRegisters;
  result->sharedMemPerBlockOptin = controls.most_shared_bytes;
  result->maxBlocksPerMultiProcessor = kMultiprocessorBlocks;
  return cudaSetDevice(device);
}
cudaError_t cudaGetDeviceProperties_v2(cudaDeviceProp* result, int device) {
  return cudaGetDeviceProperties(result, device);
}
cudaError_t cudaDeviceGetAttribute(int* value, int number) {
  return *value = attribute(number), cudaSuccess;
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* most) {
  return *least = *most = 0, cudaSuccess;
}
cudaError_t tfop_count_ordered_uses(int change) {
  return ordered_uses += change, cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  return synchronise(clock_of_all()), cudaSuccess;
}

cudaError_t cudaMalloc(void** result, size_t bytes) {
  return allocated(result, allocate(bytes));
}
cudaError_t cudaMallocAsync(void** result, size_t bytes, cudaStream_t) {
  return cudaMalloc(result, bytes);
}
cudaError_t cudaMallocHost(void** result, size_t bytes) {
  return allocated(result, allocate_pinned(bytes));
}
cudaError_t cudaFree(void* memory) {
  return release(memory), cudaDeviceSynchronize();
}
cudaError_t cudaFreeAsync(void* memory, cudaStream_t) {
  return release(memory), cudaSuccess;
}
cudaError_t cudaFreeHost(void* memory) {
  return release_pinned(memory), cudaDeviceSynchronize();
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* result,
                                     void* pointer) {
  *result = {};
  if (is_pinned(pointer)) *result = {cudaMemoryTypeHost, 0, pointer, pointer};
  if (is_on_device(pointer))
    *result = {cudaMemoryTypeDevice, 0, pointer, nullptr};
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  refuse_default(stream, "cudaMemcpyAsync is called");
  if (bytes) check_direction(to, from, kind);
  return watched_copy(to, from, bytes, stream), cudaSuccess;
}
// It waits for the default stream alone, as TensorFlow's do not block that.
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes,
                       cudaMemcpyKind kind) {
  if (bytes) check_direction(to, from, kind);
  copy(to, from, bytes, nullptr);
  if (kind != cudaMemcpyDeviceToDevice) synchronise(clock_of(nullptr));
  return cudaSuccess;
}
cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int byte, size_t width,
                              size_t height, cudaStream_t stream) {
  refuse_default(stream, "Device memory is set");
  const std::vector<char> row(width, byte);
  return fill(to, row.data(), width, height, pitch, stream), cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes,
                            cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, byte, bytes, 1, stream);
}
cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  return cudaMemsetAsync(to, byte, bytes, nullptr);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return *stream = new_stream(), cudaSuccess;
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return cudaStreamCreate(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return query(clock_of(stream));
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return synchronise(clock_of(stream)), cudaSuccess;
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned) {
  return make_wait(stream, event->clock()), cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return *event = new CUevent_st, cudaSuccess;
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return cudaEventCreate(event);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return delete event, cudaSuccess;
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return event->record(stream), cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return query(event->clock()); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return synchronise(event->clock()), cudaSuccess;
}

}  // extern "C"
#pragma GCC visibility pop
