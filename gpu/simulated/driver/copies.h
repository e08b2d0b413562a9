// Copies and fills, and what the host may do with their results.

#ifndef GPU_SIMULATED_DRIVER_COPIES_H_
#define GPU_SIMULATED_DRIVER_COPIES_H_

#include <cstddef>

#include "gpu/simulated/driver/faults.h"
#include "gpu/simulated/driver/streams.h"

namespace simulated_gpu {

void copy(void* to, const void* from, size_t bytes, cudaStream_t stream);
// Makes an op's own copy, and fails if the host does not wait for the result.
void watched_copy(void* to, const void* from, size_t bytes,
                  cudaStream_t stream);

// Writes `pattern` `count` times, `pitch` bytes apart.
void fill(void* to, const void* pattern, size_t pattern_bytes, size_t count,
          size_t pitch, cudaStream_t stream);

// These work as wait_for and is_finished, and hand over this thread's copies.
void synchronise(const Clock& clock);
cudaError_t query(const Clock& clock);

void check_host_access(Range range);

// Runs all work, and fails if nobody has waited for a copy.
void settle();

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_COPIES_H_
