#include "launcher.h"

#include <cuda.h>

#include <cstdarg>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include "portable/cuda/driver.h"

#define RETURN_IF_FAILED(status_of)                             \
  do {                                                          \
    if (Status status = status_of; !status.ok()) return status; \
  } while (false)
// cuda.h renames some functions, so the name is expanded before it is quoted.
#define QUOTED(name) #name
// Calls a function of the driver, and gives a Status.
#define TRY_CALL(function, ...)                                              \
  [&] {                                                                      \
    static const DriverFunction<decltype(function)> found(QUOTED(function)); \
    return Call(found, __VA_ARGS__);                                         \
  }()
#define CALL(...) RETURN_IF_FAILED(TRY_CALL(__VA_ARGS__))

namespace triton_kernels {
namespace {

using portable::internal::cuda::DriverFunction;

constexpr int64_t kMaxGridX = INT32_MAX, kMaxGridYZ = 65535;
// A kernel has to ask for more shared memory than this.
constexpr int kDefaultSharedBytes = 48 * 1024;

struct Loaded {
  const Image* image = nullptr;
  CUfunction function = nullptr;
};

template <typename Function, typename... Arguments>
Status Call(const Function& function, Arguments... arguments) {
  const int error = function(arguments...);
  if (error == CUDA_SUCCESS) return {};
  return Status::Error("%s%s", function.explain(error).c_str(),
                       error == CUDA_ERROR_UNSUPPORTED_PTX_VERSION
                           ? " Update the driver, or add this GPU to "
                             "TF_CUDA_COMPUTE_CAPABILITIES and rebuild."
                           : "");
}

bool RunsOn(const Image& image, int gpu) {
  if (image.kind == Image::kOneGpu) return image.architecture == gpu;
  return image.architecture <= gpu &&
         (image.kind == Image::kPtx || image.architecture / 10 == gpu / 10);
}

// Prefers machine code to PTX, and then the newest architecture.
Status Choose(const Kernel& kernel, bool specialised, int gpu,
              const Image*& best) {
  if (gpu < kernel.min_architecture) {
    return Status::Error(
        "it needs compute capability %d.%d or later, and this GPU has %d.%d. "
        "Use a newer GPU, or run the op on the CPU.",
        kernel.min_architecture / 10, kernel.min_architecture % 10, gpu / 10,
        gpu % 10);
  }
  const auto rank = [](const Image& image) {
    return std::pair(image.kind != Image::kPtx, image.architecture);
  };
  std::string present;
  for (size_t i = 0; i < kernel.image_count; ++i) {
    const Image& image = kernel.images[i];
    if (image.specialised != specialised) continue;
    present += image.kind == Image::kPtx ? " compute_" : " sm_";
    present += std::to_string(image.architecture);
    if (RunsOn(image, gpu) && (!best || rank(image) > rank(*best))) {
      best = &image;
    }
  }
  if (best != nullptr) return {};
  return Status::Error(
      "it has no code for this GPU, of compute capability %d.%d, but only "
      "for%s. Add %d.%d to TF_CUDA_COMPUTE_CAPABILITIES and rebuild.",
      gpu / 10, gpu % 10, present.c_str(), gpu / 10, gpu % 10);
}

Status FindFunction(CUmodule module, Loaded& loaded) {
  CALL(cuModuleGetFunction, &loaded.function, module, loaded.image->entry);
  if (loaded.image->shared_bytes > kDefaultSharedBytes) {
    CALL(cuFuncSetAttribute, loaded.function,
         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
         loaded.image->shared_bytes);
  }
  return {};
}

Status Load(const Kernel& kernel, bool specialised, Loaded& loaded) {
  CUdevice device;
  int major, minor, shared_limit;
  CALL(cuCtxGetDevice, &device);
  CALL(cuDeviceGetAttribute, &major,
       CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  CALL(cuDeviceGetAttribute, &minor,
       CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  CALL(cuDeviceGetAttribute, &shared_limit,
       CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device);
  RETURN_IF_FAILED(
      Choose(kernel, specialised, 10 * major + minor, loaded.image));
  if (loaded.image->shared_bytes > shared_limit) {
    return Status::Error(
        "it needs %d bytes of shared memory, and this GPU has %d. Rebuild it "
        "with smaller blocks or a lower num_stages.",
        loaded.image->shared_bytes, shared_limit);
  }
  CUmodule module;
  CALL(cuModuleLoadData, &module, loaded.image->code);
  Status status = FindFunction(module, loaded);
  // The first error is the one to report.
  if (!status.ok()) (void)TRY_CALL(cuModuleUnload, module);
  return status;
}

Status LoadOnce(CUcontext context, const Kernel& kernel, bool specialised,
                Loaded& loaded) {
  // The key has the context's id, as a new context can have an old one's
  // address.
  using Key = std::tuple<unsigned long long, const Image*, bool>;
  static auto& cache = *new std::map<Key, Loaded>;
  static auto& mutex = *new std::mutex;
  unsigned long long id;
  CALL(cuCtxGetId, context, &id);
  const Key key(id, kernel.images, specialised);
  const std::lock_guard lock(mutex);
  if (const auto found = cache.find(key); found != cache.end()) {
    loaded = found->second;
    return {};
  }
  RETURN_IF_FAILED(Load(kernel, specialised, loaded));
  cache[key] = loaded;
  return {};
}

Status Enqueue(const Kernel& kernel, bool specialised, Stream stream, Grid grid,
               void* parameters, size_t parameter_bytes) {
  if (grid.x < 0 || grid.y < 0 || grid.z < 0 || grid.x > kMaxGridX ||
      grid.y > kMaxGridYZ || grid.z > kMaxGridYZ) {
    return Status::Error(
        "the grid is %ld x %ld x %ld. Keep it between 0 and %ld x %ld x %ld.",
        grid.x, grid.y, grid.z, kMaxGridX, kMaxGridYZ, kMaxGridYZ);
  }
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return {};

  CUcontext context;
  CALL(cuStreamGetCtx, stream, &context);
  CALL(cuCtxPushCurrent, context);
  Status launched = [&]() -> Status {
    Loaded loaded;
    RETURN_IF_FAILED(LoadOnce(context, kernel, specialised, loaded));
    void* buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, parameters,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &parameter_bytes,
                      CU_LAUNCH_PARAM_END};
    CALL(cuLaunchKernel, loaded.function, grid.x, grid.y, grid.z,
         loaded.image->threads, 1, 1, loaded.image->shared_bytes, stream,
         nullptr, buffer);
    return {};
  }();
  Status popped = TRY_CALL(cuCtxPopCurrent, &context);
  return launched.ok() ? std::move(popped) : std::move(launched);
}

}  // namespace

Status Status::Error(const char* format, ...) {
  constexpr size_t kLongest = 1024;
  Status status;
  status.message_.reset(new char[kLongest]);
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(status.message_.get(), kLongest, format, arguments);
  va_end(arguments);
  return status;
}

Status Launch(const Kernel& kernel, bool specialised, Stream stream, Grid grid,
              void* parameters, size_t parameter_bytes) {
  const Status status =
      Enqueue(kernel, specialised, stream, grid, parameters, parameter_bytes);
  if (status.ok()) return {};
  return Status::Error("The Triton kernel %s was not launched: %s", kernel.name,
                       status.message());
}

}  // namespace triton_kernels
