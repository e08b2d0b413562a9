// The functions of libcuda, NVML and cuDNN that TensorFlow and XLA call. Each
// returns 0 for success. Parameters that go unused at the end are left out.

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <string_view>

#include "gpu/simulated/driver/copies.h"
#include "gpu/simulated/driver/device.h"
#include "gpu/simulated/driver/memory.h"

using namespace simulated_gpu;

namespace {

constexpr int kInvalidContext = 201, kMostPushes = 64;

std::atomic<uint64_t> last_context_id = primary_context.id;
// These are plain data, as a thread may call the driver while it ends.
thread_local Context* earlier_contexts[kMostPushes];
thread_local int pushes = 0;

// A stream that is missing here belongs to the primary context.
std::mutex streams_mutex;
auto& stream_contexts = *new std::map<cudaStream_t, Context*>;

// XLA compiles nothing without the cuDNN that it was built for.
int cudnn_major() {
  void* tensorflow = dlopen("libtensorflow_cc.so.2", RTLD_LAZY | RTLD_NOLOAD);
  const auto version = reinterpret_cast<const char* (*)()>(
      tensorflow ? dlsym(tensorflow, "TF_Version") : nullptr);
  return version && std::string_view(version()) < "2.18" ? 8 : 9;
}

template <typename T, typename Value>
int answer(T* result, Value value) {
  *result = value;
  return 0;
}

int answer_text(char* result, int size, const char* text) {
  std::snprintf(result, size, "%s", text);
  return 0;
}

int answer_memory(void** result, void* memory) {
  return (*result = memory) ? 0 : cudaErrorMemoryAllocation;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuPointerGetAttribute(void* result, int attribute, const void* pointer) {
  constexpr int kContext = 1, kMemoryType = 2, kDeviceNumber = 9;
  const int type = is_on_device(pointer) ? 2 : is_pinned(pointer);
  if (attribute == kDeviceNumber) return answer(static_cast<int*>(result), 0);
  if (!type || attribute > kMemoryType) return cudaErrorInvalidValue;
  return attribute == kContext
             ? answer(static_cast<void**>(result), &primary_context)
             : answer(static_cast<int*>(result), type);
}

int cuCtxPushCurrent_v2(Context* context) {
  RETURN_IF_TEST_FAILS_IT();
  if (pushes == kMostPushes) return kInvalidContext;
  earlier_contexts[pushes++] = current_context;
  return answer(&current_context, context);
}
int cuCtxPopCurrent_v2(Context** context) {
  if (context) *context = current_context;
  current_context = pushes ? earlier_contexts[--pushes] : nullptr;
  RETURN_IF_TEST_FAILS_IT();
  return 0;
}
int cuCtxCreate_v2(Context** context) {
  *context = new Context{++last_context_id};
  return cuCtxPushCurrent_v2(*context);
}
int cuCtxGetId(const Context* context, uint64_t* id) {
  RETURN_IF_TEST_FAILS_IT();
  return answer(id, context->id);
}
int cuCtxGetDevice(int* device) {
  RETURN_IF_TEST_FAILS_IT();
  return answer(device, 0);
}
int cuDeviceGetAttribute(int* value, int number) {
  RETURN_IF_TEST_FAILS_IT();
  return answer(value, attribute(number));
}

int cuStreamCreate(cudaStream_t* stream) {
  *stream = new_stream();
  if (!current_context || current_context == &primary_context) return 0;
  const std::lock_guard lock(streams_mutex);
  stream_contexts[*stream] = current_context;
  return 0;
}
int cuStreamGetCtx(cudaStream_t stream, Context** context) {
  RETURN_IF_TEST_FAILS_IT();
  const std::lock_guard lock(streams_mutex);
  const auto found = stream_contexts.find(stream);
  return answer(context, found == stream_contexts.end() ? &primary_context
                                                        : found->second);
}

// clang-format off
int nvmlInit_v2() { return 0; }
int nvmlSystemGetDriverVersion(char* text, int size) { return answer_text(text, size, "575.51.3"); }
int cudnnGetProperty(int part, int* value) { return answer(value, part ? 99 : cudnn_major()); }
int cudnnCreate(void** handle) { return answer(handle, &primary_context); }
int cudnnDestroy() { return 0; }
int cuInit() { return 0; }
int cuDriverGetVersion(int* version) { return answer(version, kCudaVersion); }
int cuGetErrorName(int, const char** name) { return answer(name, "CUDA_ERROR"); }
int cuGetErrorString(int, const char** text) { return answer(text, "the simulated GPU does not support this"); }

int cuDeviceGetCount(int* count) { return answer(count, 1); }
int cuDeviceGet(int* device) { return answer(device, 0); }
int cuDeviceGetName(char* name, int size) { return answer_text(name, size, kName); }
int cuDeviceGetPCIBusId(char* id, int size) { return answer_text(id, size, "0000:00:00.0"); }
int cuDeviceTotalMem_v2(size_t* bytes) { return answer(bytes, kDeviceBytes); }
int cuDeviceCanAccessPeer(int* can) { return answer(can, 0); }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return answer(free, *total = kDeviceBytes); }

int cuDevicePrimaryCtxGetState(int, unsigned* flags, int* is_active) { return answer(flags, *is_active = 0); }
int cuDevicePrimaryCtxSetFlags_v2() { return 0; }
int cuDevicePrimaryCtxRetain(void** context) { return answer(context, &primary_context); }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuDevicePrimaryCtxReset_v2() { return answer(&primary_context.id, ++last_context_id); }
int cuCtxGetCurrent(void** context) { return answer(context, current_context); }
int cuCtxSetCurrent(Context* context) { return answer(&current_context, context); }
int cuCtxGetStreamPriorityRange(int* least, int* most) { return answer(least, *most = 0); }
int cuCtxSynchronize() { return synchronise(clock_of_all()), 0; }

int cuMemAlloc_v2(void** result, size_t bytes) { return answer_memory(result, allocate(bytes)); }
int cuMemAllocAsync(void** result, size_t bytes) { return cuMemAlloc_v2(result, bytes); }
int cuMemFree_v2(void* memory) { return release(memory), 0; }
int cuMemFreeAsync(void* memory) { return cuMemFree_v2(memory); }
int cuMemHostAlloc(void** result, size_t bytes) { return answer_memory(result, allocate_pinned(bytes)); }
int cuMemFreeHost(void* memory) { return release_pinned(memory), 0; }

// XLA builds an allocation from these. Here, reserving its addresses is enough.
int cuMemGetAllocationGranularity(size_t* bytes) { return answer(bytes, 256); }
int cuMemAddressReserve(void** result, size_t bytes) { return cuMemAlloc_v2(result, bytes); }
int cuMemAddressFree(void* memory) { return cuMemFree_v2(memory); }
int cuMemCreate(uint64_t* handle) { return answer(handle, 1); }
int cuMemRetainAllocationHandle(uint64_t* handle) { return cuMemCreate(handle); }
int cuMemRelease() { return 0; }
int cuMemMap() { return 0; }
int cuMemUnmap() { return 0; }
int cuMemSetAccess() { return 0; }

int cuMemcpyAsync(void* to, const void* from, size_t bytes, cudaStream_t stream) { return copy(to, from, bytes, stream), 0; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, cudaStream_t stream) { return cuMemcpyAsync(to, from, bytes, stream); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, cudaStream_t stream) { return cuMemcpyAsync(to, from, bytes, stream); }
int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, cudaStream_t stream) { return cuMemcpyAsync(to, from, bytes, stream); }
int cuMemcpy(void* to, const void* from, size_t bytes) { return copy(to, from, bytes, nullptr), synchronise(clock_of(nullptr)), 0; }
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) { return cuMemcpy(to, from, bytes); }
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) { return cuMemcpy(to, from, bytes); }
int cuMemsetD8Async(void* to, uint8_t value, size_t count, cudaStream_t stream) { return fill(to, &value, 1, count, 1, stream), 0; }
int cuMemsetD32Async(void* to, uint32_t value, size_t count, cudaStream_t stream) { return fill(to, &value, 4, count, 4, stream), 0; }
int cuMemsetD8_v2(void* to, uint8_t value, size_t count) { return cuMemsetD8Async(to, value, count, nullptr), cuCtxSynchronize(); }
int cuMemsetD32_v2(void* to, uint32_t value, size_t count) { return cuMemsetD32Async(to, value, count, nullptr), cuCtxSynchronize(); }

int cuStreamCreateWithPriority(cudaStream_t* stream) { return cuStreamCreate(stream); }
int cuStreamDestroy_v2() { return 0; }
int cuStreamIsCapturing(cudaStream_t, int* status) { return answer(status, 0); }
int cuStreamQuery(cudaStream_t stream) { return query(clock_of(stream)); }
int cuStreamSynchronize(cudaStream_t stream) { return synchronise(clock_of(stream)), 0; }
int cuStreamWaitEvent(cudaStream_t stream, cudaEvent_t event) { return make_wait(stream, event->clock()), 0; }
int cuLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* argument) { return enqueue_callback(stream, [=] { function(argument); }), 0; }

int cuEventCreate(cudaEvent_t* event) { return answer(event, new CUevent_st); }
int cuEventDestroy_v2(cudaEvent_t event) { return delete event, 0; }
int cuEventRecord(cudaEvent_t event, cudaStream_t stream) { return event->record(stream), 0; }
int cuEventQuery(cudaEvent_t event) { return query(event->clock()); }
int cuEventSynchronize(cudaEvent_t event) { return synchronise(event->clock()), 0; }
// clang-format on

}  // extern "C"
#pragma GCC visibility pop
