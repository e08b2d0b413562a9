// What the functions that triton_kernel generates take, return and call.

#ifndef GPU_TRITON_LAUNCHER_H_
#define GPU_TRITON_LAUNCHER_H_

#include <cstddef>
#include <cstdint>
#include <memory>

struct CUstream_st;

// These are hidden, so that each op library in a process keeps its own.
#pragma GCC visibility push(hidden)
namespace triton_kernels {

// This is the same type as cudaStream_t and CUstream.
using Stream = CUstream_st*;

// A Grid counts the programs along each axis. With none, a launch does nothing.
struct Grid {
  int64_t x = 1, y = 1, z = 1;
};

// C++17 has no type for these elements. Cast your pointers to these.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
struct Float8E4M3 {
  uint8_t bits;
};
struct Float8E5M2 {
  uint8_t bits;
};

// It holds no std::string, whose layout depends on the caller's flags.
class [[nodiscard]] Status {
 public:
  __attribute__((format(printf, 1, 2))) static Status Error(const char* format,
                                                            ...);
  bool ok() const { return message_ == nullptr; }
  const char* message() const { return ok() ? "" : message_.get(); }

 private:
  std::unique_ptr<char[]> message_;
};

// An Image is the kernel as compiled for one architecture.
struct Image {
  enum Kind {
    kPtx,         // The driver compiles it for this GPU or any later one.
    kGeneration,  // It also runs on later GPUs of the same major version.
    kOneGpu,
  };
  const char* code;
  const char* entry;
  Kind kind;
  int architecture;  // It is 86 for compute capability 8.6.
  bool specialised;  // Such an image relies on the signature's `:16`.
  int threads;
  int shared_bytes;
};

struct Kernel {
  const char* name;
  const Image* images;
  size_t image_count;
  int min_architecture;
};

// Enqueues the kernel in the stream's context. Any thread may call it.
Status Launch(const Kernel& kernel, bool specialised, Stream stream, Grid grid,
              void* parameters, size_t parameter_bytes);

}  // namespace triton_kernels
#pragma GCC visibility pop

#endif  // GPU_TRITON_LAUNCHER_H_
