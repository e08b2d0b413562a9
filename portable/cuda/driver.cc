// Calls CUDA's driver. The framework has made its context the current one.

#include "portable/private/cuda.h"
#include "portable/private/system.h"

namespace portable::internal::cuda {
namespace {

constexpr int kOutOfMemory = 2;

template <typename... Arguments>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name)
      : name_(name),
        function_(
            reinterpret_cast<Pointer>(find_address("libcuda.so.1", name))) {}

  int status_of(Arguments... arguments) const {
    return function_ ? function_(arguments...) : -1;
  }

  void operator()(Arguments... arguments) const {
    check<Unavailable>(function_ != nullptr, "CUDA's driver lacks ", name_,
                       ".");
    const int error = function_(arguments...);
    if (!error) return;
    static const DriverFunction<int, const char**> describe("cuGetErrorString");
    const char* text = nullptr;
    describe.status_of(error, &text);
    throw Error(
        error == kOutOfMemory ? Code::kResourceExhausted : Code::kInternal,
        name_, " fails: ", text ? text : "an unknown error", ".");
  }

 private:
  using Pointer = int (*)(Arguments...);

  const char* name_;
  Pointer function_;
};

using Copy = DriverFunction<void*, const void*, size_t, CUstream_st*>;

}  // namespace

void copy_to_host(void* to, const void* from, int64_t bytes,
                  CUstream_st* stream) {
  static const Copy copy("cuMemcpyDtoHAsync_v2");
  if (bytes) copy(to, from, bytes, stream);
}

void copy_to_device(void* to, const void* from, int64_t bytes,
                    CUstream_st* stream) {
  static const Copy copy("cuMemcpyHtoDAsync_v2");
  if (bytes) copy(to, from, bytes, stream);
}

void set_to_zero(void* to, int64_t bytes, CUstream_st* stream) {
  static const DriverFunction<void*, unsigned char, size_t, CUstream_st*> set(
      "cuMemsetD8Async");
  if (bytes) set(to, 0, bytes, stream);
}

void wait_for(CUstream_st* stream) {
  static const DriverFunction<CUstream_st*> wait("cuStreamSynchronize");
  wait(stream);
}

void* allocate(int64_t bytes, CUstream_st* stream) {
  static const DriverFunction<void**, size_t, CUstream_st*> take(
      "cuMemAllocAsync");
  void* memory = nullptr;
  if (bytes) take(&memory, bytes, stream);
  return memory;
}

void release(void* memory, CUstream_st* stream) noexcept {
  static const DriverFunction<void*, CUstream_st*> give("cuMemFreeAsync");
  if (memory) give.status_of(memory, stream);
}

bool is_own_stream(CUstream_st* stream) {
  static const DriverFunction<CUstream_st*, void**> find("cuStreamGetCtx");
  void* context = nullptr;
  // 0, 1 and 2 name the default streams.
  return uintptr_t(stream) > 2 && find.status_of(stream, &context) == 0;
}

}  // namespace portable::internal::cuda
