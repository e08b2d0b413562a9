// Finds the stream of TensorFlow's GPU. No C function gives it, and nothing
// promises that this C++ symbol stays, or the layout of what it returns. So a
// GPU kernel is registered only in the versions on which the tests have run
// one, and the way to the stream is checked at its first use.

#include <cstring>

#include "portable/private/cuda.h"
#include "portable/tf/adapter.h"
#include "portable/tf/lookup.h"

namespace portable::internal::tf {
namespace {

// This mirrors a table of virtual functions, as the Itanium C++ ABI has it.
struct StreamInterface {
  const char* class_name() const {
    return reinterpret_cast<const char* const* const*>(functions)[-1][1];
  }

  const struct Functions {
    void* destructors[2];
    CUstream_st* const& (*stream)(const StreamInterface*);
  }* functions;
};

// This mirrors the start of an Eigen::GpuDevice.
struct GpuDevice {
  const StreamInterface* interface;
};

using GpuDeviceOf = const GpuDevice*(const TF_OpKernelContext*);

GpuDeviceOf* find_gpu_device() {
  GpuDeviceOf* function = nullptr;
  find(kFramework,
       "_ZNK10tensorflow15OpKernelContext12eigen_"
       "deviceIN5Eigen9GpuDeviceEEERKT_v",
       function);
  return function;
}

CUstream_st* stream_in(const StreamInterface* interface) {
  return interface->functions->stream(interface);
}

bool is_as_expected(const StreamInterface* interface) {
  return interface &&
         std::strstr(interface->class_name(), "EigenGpuStreamDevice") &&
         cuda::is_own_stream(stream_in(interface));
}

}  // namespace

const char* gpu_obstacle() {
  static const char* const obstacle = []() -> const char* {
    const std::string_view asked = variable("PORTABLE_GPU");
    if (asked == "0") return "PORTABLE_GPU is 0";
    if (const char* reason = version_obstacle(asked == "1")) return reason;
    return find_gpu_device() ? nullptr
                             : "this TensorFlow does not give its GPU's stream";
  }();
  return obstacle;
}

CUstream_st* stream_of(TF_OpKernelContext* context) {
  static GpuDeviceOf* const device_of = find_gpu_device();
  const StreamInterface* interface = device_of(context)->interface;
  static const bool is_sound = is_as_expected(interface);
  check<Unimplemented>(is_sound,
                       "This TensorFlow's GPU differs from those that the op "
                       "knows, so its stream cannot be found. Set "
                       "PORTABLE_GPU=0 to run the op on the CPU.");
  return stream_in(interface);
}

// Python calls this. It returns null too if the library has no GPU kernel.
PORTABLE_EXPORT const char* portable_gpu_obstacle() {
  return has_gpu_kernels() ? gpu_obstacle() : nullptr;
}

}  // namespace portable::internal::tf
