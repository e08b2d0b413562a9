#include "gpu/simulated/driver/source_lines.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>

namespace simulated_gpu {
namespace {

constexpr const char* kNotAuthors[] = {
    "gpu/simulated/",    "/include/c++/",      "Eigen/src/",
    "portable/private/", "portable/dtypes.h:", "portable/gpu.h:",
    "portable/gpu_"};

// Has a line for each function that is inlined at the site.
std::vector<std::string> all_lines_of(const void* site) {
  Dl_info library;
  int ends[2];
  if (!dladdr(site, &library) || pipe(ends)) return {};
  char offset[32];
  // One byte back is inside the call.
  std::snprintf(offset, sizeof offset, "%#tx",
                (char*)site - (char*)library.dli_fbase - 1);
  const char* command[] = {"addr2line", "-ie", library.dli_fname, offset,
                           nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child;
  const int error = posix_spawnp(&child, command[0], &actions, nullptr,
                                 const_cast<char**>(command), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  FILE* output = fdopen(ends[0], "r");
  std::vector<std::string> lines;
  for (char text[1024]; std::fgets(text, sizeof text, output);) {
    const std::string line(text, std::strcspn(text, "\n"));
    if (line.find('?') != line.npos) continue;
    lines.push_back(line.substr(0, line.find(" (discriminator")));
  }
  std::fclose(output);
  if (!error) waitpid(child, nullptr, 0);
  return lines;
}

bool is_authors(const std::string& line) {
  return std::none_of(
      std::begin(kNotAuthors), std::end(kNotAuthors),
      [&](const char* part) { return line.find(part) != line.npos; });
}

}  // namespace

std::vector<std::string> authors_lines_of(const void* site) {
  std::vector<std::string> lines;
  for (const std::string& line : all_lines_of(site)) {
    if (is_authors(line)) lines.push_back(line);
  }
  return lines;
}

const std::string& source_line_of(const void* site) {
  static auto& known = *new std::map<const void*, std::string>;
  const auto [entry, is_new] = known.try_emplace(site);
  if (!is_new) return entry->second;
  const std::vector<std::string> lines = all_lines_of(site);
  const auto own = std::find_if(lines.begin(), lines.end(), is_authors);
  return entry->second = own != lines.end() ? *own
                         : !lines.empty() ? lines.back()
                                          : "a line that addr2line would name";
}

}  // namespace simulated_gpu
