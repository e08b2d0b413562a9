// A fault ends the process, so that no op can ignore it.

#ifndef GPU_SIMULATED_DRIVER_FAULTS_H_
#define GPU_SIMULATED_DRIVER_FAULTS_H_

#include <cstddef>
#include <cstdint>

namespace simulated_gpu {

inline constexpr char kDefaultStream[] = "work on the default stream";
inline constexpr char kMissingWait[] = "missing synchronisation";
inline constexpr char kHostAccess[] = "host access to device memory";
inline constexpr char kOutOfBounds[] = "access out of bounds";
inline constexpr char kBadLaunch[] = "bad launch size";
inline constexpr char kUnsupported[] = "not supported";

// A Trace holds the calls that are under way where it is made.
struct Trace {
  Trace();
  explicit Trace(std::nullptr_t) : count(0) {}
  bool passes_through_an_op() const;

  void* frames[32];
  int count;
};

// Has the next fault name these calls, in place of its own.
void blame(const Trace& trace);

// Prints the message, and the lines of the op's source that led here.
[[noreturn, gnu::format(printf, 2, 3)]] void fail(const char* kind,
                                                  const char* format, ...);

struct Range {
  bool holds(uintptr_t address, uintptr_t bytes = 1) const {
    return address - begin < end - begin && bytes <= end - address;
  }
  bool overlaps(Range other) const {
    return begin < other.end && other.begin < end;
  }

  uintptr_t begin = 0, end = 0;
};

inline Range range_of(const void* data, uintptr_t bytes) {
  return {uintptr_t(data), uintptr_t(data) + bytes};
}

// Returns the code and the variables of the library that holds this address.
Range library_around(const void* address);

void note_op_library(const void* inside);

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_FAULTS_H_
