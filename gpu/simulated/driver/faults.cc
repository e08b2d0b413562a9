#include "gpu/simulated/driver/faults.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <vector>

namespace simulated_gpu {
namespace {

constexpr int kExitStatus = 70, kMostLines = 4;

std::mutex mutex;
thread_local const Trace* blamed = nullptr;
std::vector<Range>& op_libraries = *new std::vector<Range>;

// Returns addr2line's output, or null.
FILE* source_lines_of(void* frame) {
  Dl_info library;
  int ends[2];
  if (!dladdr(frame, &library) || pipe(ends)) return nullptr;
  char offset[32];
  // One byte back is inside the call.
  std::snprintf(offset, sizeof offset, "%#tx",
                (char*)frame - (char*)library.dli_fbase - 1);
  const char* command[] = {"addr2line", "-ie", library.dli_fname, offset,
                           nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child;
  posix_spawnp(&child, command[0], &actions, nullptr,
               const_cast<char**>(command), environ);
  close(ends[1]);
  return fdopen(ends[0], "r");
}

bool is_authors(const char* line) {
  const auto has = [&](const char* part) { return std::strstr(line, part); };
  return !(has("??") || has(":?") || has("gpu/simulated/") ||
           has("/include/c++/") || has("portable/private/"));
}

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
    FILE* lines = is_in_op(frames[i]) ? source_lines_of(frames[i]) : nullptr;
    for (char line[1024]; lines && std::fgets(line, sizeof line, lines);) {
      if (is_authors(line) && printed++ < kMostLines) {
        dprintf(STDERR_FILENO, "  at %s", line);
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
