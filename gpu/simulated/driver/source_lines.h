// Turns addresses of code into lines of the op's source, with addr2line.

#ifndef GPU_SIMULATED_DRIVER_SOURCE_LINES_H_
#define GPU_SIMULATED_DRIVER_SOURCE_LINES_H_

#include <string>
#include <vector>

namespace simulated_gpu {

// `site` is where a call returns to. The innermost line comes first, and those
// of libraries are left out.
std::vector<std::string> authors_lines_of(const void* site);

// Returns the best single name for the site. Only the queue's thread calls it.
const std::string& source_line_of(const void* site);

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_SOURCE_LINES_H_
