// What the simulated GPU says of itself.

#ifndef GPU_SIMULATED_DRIVER_DEVICE_H_
#define GPU_SIMULATED_DRIVER_DEVICE_H_

namespace simulated_gpu {

inline constexpr char kName[] = "tfop simulated GPU";
inline constexpr int kMajor = 8, kMinor = 0, kCudaVersion = 12090;
// TensorFlow ignores a GPU with fewer, if there is a larger one.
inline constexpr int kMultiprocessors = 8, kMultiprocessorThreads = 2048;
inline constexpr int kRegisters = 1 << 16, kKilohertz = 1000000;

// `name` may be mangled.
[[noreturn]] void refuse_machine_code(const char* name);

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_DEVICE_H_
