// The calls of CUDA's driver that portable ops need. The framework has made its
// context the current one.

#include "portable/cuda/driver.h"

#include "portable/private/cuda.h"

namespace portable::internal::cuda {
namespace {

constexpr int kOutOfMemory = 2;

using Copy = DriverFunction<int(void*, const void*, size_t, CUstream_st*)>;

template <typename Function, typename... Arguments>
void call_or_throw(const Function& function, Arguments... arguments) {
  const int error = function(arguments...);
  if (!error) return;
  throw Error(
      error == kOutOfMemory ? Code::kResourceExhausted : Code::kInternal,
      function.explain(error));
}

}  // namespace

void copy_to_host(void* to, const void* from, int64_t bytes,
                  CUstream_st* stream) {
  static const Copy copy("cuMemcpyDtoHAsync_v2");
  if (bytes) call_or_throw(copy, to, from, bytes, stream);
}

void copy_to_device(void* to, const void* from, int64_t bytes,
                    CUstream_st* stream) {
  static const Copy copy("cuMemcpyHtoDAsync_v2");
  if (bytes) call_or_throw(copy, to, from, bytes, stream);
}

void copy_on_device(void* to, const void* from, int64_t bytes,
                    CUstream_st* stream) {
  static const Copy copy("cuMemcpyDtoDAsync_v2");
  if (bytes) call_or_throw(copy, to, from, bytes, stream);
}

void set_to_zero(void* to, int64_t bytes, CUstream_st* stream) {
  static const DriverFunction<int(void*, unsigned char, size_t, CUstream_st*)>
      set("cuMemsetD8Async");
  if (bytes) call_or_throw(set, to, 0, bytes, stream);
}

void wait_for(CUstream_st* stream) {
  static const DriverFunction<int(CUstream_st*)> wait("cuStreamSynchronize");
  call_or_throw(wait, stream);
}

void* allocate(int64_t bytes, CUstream_st* stream) {
  static const DriverFunction<int(void**, size_t, CUstream_st*)> take(
      "cuMemAllocAsync");
  void* memory = nullptr;
  if (bytes) call_or_throw(take, &memory, bytes, stream);
  return memory;
}

void release(void* memory, CUstream_st* stream) noexcept {
  static const DriverFunction<int(void*, CUstream_st*)> give("cuMemFreeAsync");
  if (memory) give(memory, stream);
}

int current_device() {
  static const DriverFunction<int(int*)> ask("cuCtxGetDevice");
  int device = 0;
  call_or_throw(ask, &device);
  return device;
}

void give_thread_a_context(int device) {
  static const DriverFunction<int(void**)> ask("cuCtxGetCurrent");
  static const DriverFunction<int(void**, int)> get("cuDevicePrimaryCtxRetain");
  static const DriverFunction<int(void*)> set("cuCtxSetCurrent");
  void* context = nullptr;
  call_or_throw(ask, &context);
  if (context) return;
  call_or_throw(get, &context, device);
  call_or_throw(set, context);
}

int attribute_of(int device, int attribute) {
  static const DriverFunction<int(int*, int, int)> ask("cuDeviceGetAttribute");
  int value = 0;
  call_or_throw(ask, &value, attribute, device);
  return value;
}

bool is_own_stream(CUstream_st* stream) {
  static const DriverFunction<int(CUstream_st*, void**)> find("cuStreamGetCtx");
  void* context = nullptr;
  // 0, 1 and 2 name the default streams.
  return uintptr_t(stream) > 2 && find(stream, &context) == 0;
}

}  // namespace portable::internal::cuda
