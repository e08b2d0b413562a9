// The stream on which this thread's CUDA work is in order with TensorFlow's.

#ifndef GPU_STREAM_CURRENT_H_
#define GPU_STREAM_CURRENT_H_

namespace tfop::internal {

struct CurrentStream {
  bool is_known;
  void* handle;
};

inline thread_local CurrentStream current_stream = {false, nullptr};

}  // namespace tfop::internal

#endif  // GPU_STREAM_CURRENT_H_
