#include "gpu/simulated/driver/faults.h"

#include <execinfo.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <string>
#include <vector>

#include "gpu/simulated/driver/source_lines.h"

namespace simulated_gpu {
namespace {

constexpr int kExitStatus = 70, kMostLines = 4;

std::mutex mutex;
thread_local const Trace* blamed = nullptr;
std::vector<Range>& op_libraries = *new std::vector<Range>;

// `mutex` is held.
bool is_in_op(void* frame) {
  return std::any_of(
      op_libraries.begin(), op_libraries.end(),
      [&](Range library) { return library.holds(uintptr_t(frame)); });
}

void print_source_lines(const Trace& trace) {
  const auto& [frames, count] = trace;
  int printed = 0;
  for (int i = 0; i < count; ++i) {
    if (!is_in_op(frames[i])) continue;
    for (const std::string& line : authors_lines_of(frames[i])) {
      if (printed++ < kMostLines) {
        dprintf(STDERR_FILENO, "  at %s\n", line.c_str());
      }
    }
  }
}

}  // namespace

Trace::Trace() : count(backtrace(frames, std::size(frames))) {}

bool Trace::passes_through_an_op() const {
  const std::lock_guard lock(mutex);
  return std::any_of(frames, frames + count, is_in_op);
}

void blame(const Trace& trace) { blamed = &trace; }

void fail(const char* kind, const char* format, ...) {
  mutex.lock();  // It stays locked, so that only the first fault is told.
  dprintf(STDERR_FILENO, "\nSimulated GPU: %s.\n", kind);
  va_list arguments;
  va_start(arguments, format);
  vdprintf(STDERR_FILENO, format, arguments);
  va_end(arguments);
  dprintf(STDERR_FILENO, "\n");
  print_source_lines(blamed ? *blamed : Trace());
  _exit(kExitStatus);
}

Range library_around(const void* address) {
  Range found = range_of(address, 1);
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* erased) {
        Range& found = *static_cast<Range*>(erased);
        Range whole = {UINTPTR_MAX, 0};
        for (int i = 0; i < library->dlpi_phnum; ++i) {
          const auto& segment = library->dlpi_phdr[i];
          if (segment.p_type != PT_LOAD) continue;
          const uintptr_t begin = library->dlpi_addr + segment.p_vaddr;
          whole = {std::min(whole.begin, begin), begin + segment.p_memsz};
        }
        if (!whole.overlaps(found)) return 0;
        found = whole;
        return 1;
      },
      &found);
  return found;
}

void note_op_library(const void* inside) {
  const Range library = library_around(inside);
  const std::lock_guard lock(mutex);
  op_libraries.push_back(library);
}

}  // namespace simulated_gpu
