// What differs between operating systems. Each file in portable/systems/ is
// empty on the others.

#ifndef PORTABLE_PRIVATE_SYSTEM_H_
#define PORTABLE_PRIVATE_SYSTEM_H_

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>

// Marks a function that Python or a framework looks up.
#ifdef _WIN32
#define PORTABLE_EXPORT extern "C" __declspec(dllexport)
#else
#define PORTABLE_EXPORT extern "C" [[gnu::visibility("default")]]
#endif

namespace portable::internal {

#ifdef __linux__
inline constexpr bool kIsOnLinux = true;
#else
inline constexpr bool kIsOnLinux = false;
#endif

int usable_cores();

// Returns memory that is aligned to 64 bytes, or null.
void* allocate_aligned(size_t bytes);
void free_aligned(void* memory);

// This loads no library. A null `library` is the program, and all that it
// links.
void* find_address(const char* library, const char* symbol);

struct FileState {
  // It changes when the file does, unless that is within a tick of the last
  // change. Zeros stand for no file.
  std::array<int64_t, 7> stamp = {};
  int64_t bytes = 0;
  bool is_regular = false;
};

// Paths are UTF-8. These two set errno if they fail.
FileState state_of_file(const std::string& path);
FILE* open_to_read(const std::string& path);

// Returns texts of the form NAME=VALUE, which end with null. It may return
// null.
const char* const* environment();

// Returns the path of the library that holds this code, or "".
std::string own_path();

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_SYSTEM_H_
