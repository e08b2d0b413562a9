// How a kernel fails its op. portable/gpu.h includes this.

#ifndef PORTABLE_GPU_FAILURE_H_
#define PORTABLE_GPU_FAILURE_H_

#include "portable/gpu_context.h"

namespace portable {
namespace internal::cuda {

// Writes the parts of a message as bytes, and drops those that do not fit.
class ReportWriter {
 public:
  __device__ explicit ReportWriter(Report& report) : report_(report) {}

  __device__ void add(const char* text) {
    for (; *text; ++text) add_byte(*text);
  }

  template <typename T>
  __device__ void add(T number) {
    static_assert(std::is_convertible_v<T, double>,
                  "The parts of a kernel's message are literals and numbers.");
    if constexpr (std::is_same_v<T, char>) {
      add_byte(number);
    } else if constexpr (std::is_unsigned_v<T>) {
      add_number(Report::kUnsigned, number);
    } else if constexpr (std::is_integral_v<T>) {
      add_number(Report::kSigned, number);
    } else {
      add_number(Report::kReal, bit_cast<uint64_t>(double(number)));
    }
  }

 private:
  __device__ void add_byte(char byte) {
    if (report_.size < Report::kMostBytes) report_.bytes[report_.size++] = byte;
  }
  __device__ void add_number(char kind, uint64_t bits) {
    if (report_.size + 2 + 8 > Report::kMostBytes) return;
    add_byte(0);
    add_byte(kind);
    for (int i = 0; i < 8; ++i) add_byte(bits >> 8 * i);
  }

  Report& report_;
};

// This is out of line, so that a check adds only a test to a kernel.
template <typename... Parts>
__device__ __attribute__((noinline)) void write_report(Report* report,
                                                       Code code,
                                                       Parts... message) {
  if (atomicCAS(&report->code, 0, int(code))) return;
  ReportWriter writer(*report);
  (writer.add(message), ...);
}

template <Code kCode>
__device__ constexpr Code code_of(const ErrorOf<kCode>*) {
  return kCode;
}

}  // namespace internal::cuda

// A kernel takes a GpuFailure as an argument. GpuContext::failure makes one.
class GpuFailure {
 public:
  explicit GpuFailure(internal::cuda::Report* report) : report_(report) {}

  // Unless the condition holds, the op fails with an E that has this message.
  // The kernel goes on, so this returns the condition. If several threads fail,
  // one of them gives the message.
  template <typename E = InvalidArgument, typename... Parts>
  __device__ bool check(bool condition, Parts... message) const {
    constexpr Code kCode = internal::cuda::code_of((const E*)nullptr);
    if (!condition) internal::cuda::write_report(report_, kCode, message...);
    return condition;
  }

 private:
  internal::cuda::Report* report_;
};

inline GpuFailure GpuContext::failure() { return GpuFailure(report()); }

}  // namespace portable

#endif  // PORTABLE_GPU_FAILURE_H_
