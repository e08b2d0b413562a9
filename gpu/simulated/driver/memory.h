// Device memory lies in one range of addresses, which nothing can read or write
// except while the queue runs a kernel or a copy.

#ifndef GPU_SIMULATED_DRIVER_MEMORY_H_
#define GPU_SIMULATED_DRIVER_MEMORY_H_

#include <cstddef>
#include <vector>

#include "gpu/simulated/driver/faults.h"
#include "gpu/simulated/driver/streams.h"

namespace simulated_gpu {

inline constexpr size_t kDeviceBytes = size_t{8} << 30;
// As a float it is NaN, and as an integer -1.
inline constexpr int kUnwritten = 0xFF;

// Returns null if there is no room.
void* allocate(size_t bytes);
void release(void* memory);
bool is_on_device(const void* address);

void* allocate_pinned(size_t bytes);
void release_pinned(void* memory);
bool is_pinned(const void* address);

[[noreturn]] void fail_for_host_access();
[[noreturn]] void fail_for_misalignment(const void* address);

struct Allocation;

// Opens device memory to the running work while it lives, and records its use.
class DeviceAccess {
 public:
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  ~DeviceAccess();

  // Fails unless the range is in one allocation, and no other stream may still
  // be using it.
  void touch(Range range, bool is_write);

 private:
  struct Touched {
    Allocation* allocation;
    // The parts are what was read, and what was written.
    Range whole, parts[2];
    bool has_rivals;
  };

  Touched& first_touch(Range range, bool is_write);

  std::vector<Touched> touched_;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_MEMORY_H_
