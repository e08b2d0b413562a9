// What portable ops ask of a GPU. portable/cuda/ implements it, with the driver
// that the framework has loaded, so a library needs no CUDA to load.

#ifndef PORTABLE_PRIVATE_CUDA_H_
#define PORTABLE_PRIVATE_CUDA_H_

#include <cstdint>

#include "portable/private/executor.h"

namespace portable {

struct Grid;

namespace internal::cuda {

// These are in driver.cc. Each throws if it fails, and only wait_for waits.
void copy_to_host(void* to, const void* from, int64_t bytes, CUstream_st*);
void copy_to_device(void* to, const void* from, int64_t bytes, CUstream_st*);
void copy_on_device(void* to, const void* from, int64_t bytes, CUstream_st*);
void set_to_zero(void* to, int64_t bytes, CUstream_st*);
void wait_for(CUstream_st*);
void* allocate(int64_t bytes, CUstream_st*);
void release(void* memory, CUstream_st*) noexcept;
int current_device();
// A thread gets one from CUDA's runtime, but only in its first call there.
void give_thread_a_context(int device);
int attribute_of(int device, int attribute);
// Returns whether the driver knows the stream, and it is no default stream.
bool is_own_stream(CUstream_st*);

// launches.cc

// Throws if CUDA would refuse it. Returns whether it has any block.
bool check_grid(const Grid& grid);
[[noreturn]] void fail_to_launch(int error, const char* description);

// Strides say which element of an input belongs to a position of the output.
struct Strides {
  static constexpr int kMostAxes = 8;

  // They count from the last, and there is at least one.
  int axes;
  int64_t sizes[kMostAxes], steps[kMostAxes];
};
Strides strides_of(const Shape& in, const Shape& out);

// A kernel that fails its op leaves this in the GPU's memory.
struct Report {
  static constexpr int kMostBytes = 504;
  // In the message, a number is a zero, one of these, and its 8 bytes.
  static constexpr char kSigned = 'i', kUnsigned = 'u', kReal = 'f';

  int code, size;  // The code is 0 until a thread fails.
  char bytes[kMostBytes];
};

}  // namespace internal::cuda
}  // namespace portable

#endif  // PORTABLE_PRIVATE_CUDA_H_
