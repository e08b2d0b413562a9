// Finds what the running TensorFlow has beyond its C API.

#ifndef PORTABLE_TF_LOOKUP_H_
#define PORTABLE_TF_LOOKUP_H_

#include <string_view>

#include "portable/private/system.h"

namespace portable::internal::tf {

inline constexpr char kFramework[] = "libtensorflow_framework.so.2";
inline constexpr char kCompiler[] = "libtensorflow_cc.so.2";

// A server may have TensorFlow linked in, and then has no such library. So each
// of these looks in the program too.
template <typename Function>
bool find(const char* library, const char* symbol, Function*& result) {
  void* found = find_address(library, symbol);
  if (!found) found = find_address(nullptr, symbol);
  result = reinterpret_cast<Function*>(found);
  return result != nullptr;
}

// Returns the whole name of a library's first symbol that starts so, or "".
std::string_view complete_symbol(const char* library, std::string_view start);

struct Version {
  int minor = -1;  // It stays -1 for anything but TensorFlow 2.
  bool is_nightly = false;
};
Version running_version();
// Says why this version's C++ symbols for XLA and the GPU must not be used.
// Returns null if they may be.
const char* version_obstacle(bool may_be_untested);

std::string_view variable(const char* name);

}  // namespace portable::internal::tf

#endif  // PORTABLE_TF_LOOKUP_H_
