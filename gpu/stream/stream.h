// Keeps CUDA work in order with TensorFlow's, in code that is given no stream.
// TensorFlow's stream does not wait for the default one, nor the reverse.

#ifndef GPU_STREAM_STREAM_H_
#define GPU_STREAM_STREAM_H_

// A source may use this header under an `#if` of its own, in a build with CUDA.
#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>

#include "gpu/stream/current.h"

namespace tfop {
namespace internal {

// The simulated GPU refuses the default stream, unless something orders it.
inline void count_ordered_uses([[maybe_unused]] int change) {
#ifdef TFOP_COUNT_ORDERED_USES
  TFOP_COUNT_ORDERED_USES(change);
#endif
}

}  // namespace internal

// Pass `tfop::Stream()` where a launch, a copy or a fill takes a stream. In a
// KernelScope, it is the op's stream. Elsewhere, as in a worker thread, it is
// the default stream, and waits for the GPU before and after its statement.
class Stream {
 public:
  Stream() : Stream(false) {}
  Stream(const Stream&) = delete;
  ~Stream() {
    if (is_waited_for_) cudaStreamSynchronize(*this);
    internal::count_ordered_uses(-1);
  }

  // The work is done when its statement ends, as that of cudaMemcpy is.
  static Stream waited_for() { return Stream(true); }

  operator cudaStream_t() const {
    return static_cast<cudaStream_t>(internal::current_stream.handle);
  }

 private:
  explicit Stream(bool is_waited_for)
      : is_waited_for_(is_waited_for || !internal::current_stream.is_known) {
    if (!internal::current_stream.is_known) cudaDeviceSynchronize();
    internal::count_ordered_uses(1);
  }

  bool is_waited_for_;
};

// While one lives, code may use the default stream, but no other. It waits for
// the op's earlier work at its start, and for that code's work at its end.
class DefaultStream {
 public:
  DefaultStream() : outer_(internal::current_stream) {
    Stream::waited_for();
    internal::current_stream = {true, nullptr};
    internal::count_ordered_uses(1);
  }
  DefaultStream(const DefaultStream&) = delete;
  ~DefaultStream() {
    Stream::waited_for();
    internal::current_stream = outer_;
    internal::count_ordered_uses(-1);
  }

 private:
  internal::CurrentStream outer_;
};

}  // namespace tfop

#endif
#endif  // GPU_STREAM_STREAM_H_
