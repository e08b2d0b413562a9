// Work waits in one queue until the host asks for a result, and then runs in
// the order in which it came. That order hides races, so each piece of work
// also has a clock, which says what a real GPU would have finished before it.

#ifndef GPU_SIMULATED_DRIVER_STREAMS_H_
#define GPU_SIMULATED_DRIVER_STREAMS_H_

#include <cstdint>
#include <functional>
#include <map>

#include "tfop_simulated_abi.h"

namespace simulated_gpu {

// A Step names one piece of work.
struct Step {
  cudaStream_t stream;
  uint64_t number;  // This is its place in the queue.
};

class Clock {
 public:
  bool is_after(Step step) const;
  void add(Step step);
  void add(const Clock& other);
  uint64_t latest() const;

 private:
  std::map<cudaStream_t, uint64_t> latest_;
};

struct Work {
  Step step;
  Clock clock;
  Clock known_to_host;  // All later work comes after this too.
  const char* what;     // Messages call it this, such as "a kernel".
};

// This is what the queue's thread is running, and null on any other thread.
extern thread_local const Work* running;

// This many objects of gpu/stream/stream.h keep the default stream in order.
extern thread_local int ordered_uses;

// Fails if the stream is one of CUDA's default ones, and nothing orders it.
void refuse_default(cudaStream_t stream, const char* action);

cudaStream_t new_stream();
Step enqueue(cudaStream_t stream, const char* what, std::function<void()> run);
// Queues upkeep, which belongs to no stream.
void enqueue(std::function<void()> run);
// The host learns that the stream has come this far.
void enqueue_callback(cudaStream_t stream, std::function<void()> callback);

Clock clock_of(cudaStream_t stream);
Clock clock_of_all();
void make_wait(cudaStream_t stream, const Clock& clock);

// These two let the host know what is finished.
void wait_for(const Clock& clock);
bool is_finished(const Clock& clock);
bool host_has_waited_for(Step step);

// Runs all work, and lets the host know nothing.
void run_queue();

}  // namespace simulated_gpu

// TensorFlow's threads record one event and wait for it at the same time.
struct CUevent_st {
 public:
  void record(cudaStream_t stream);
  simulated_gpu::Clock clock() const;

 private:
  simulated_gpu::Clock clock_;
};

#endif  // GPU_SIMULATED_DRIVER_STREAMS_H_
