#include "portable/tf/lookup.h"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "portable/tf/versions.h"

namespace portable::internal::tf {

#ifdef __linux__
std::string_view complete_symbol(const char* library, std::string_view start) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) handle = dlopen(nullptr, RTLD_LAZY);
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, &map);
  dlclose(handle);
  if (!map) return "";
  uintptr_t names = 0, size = 0;
  for (const auto* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  if (names < map->l_addr) names += map->l_addr;  // Only some loaders add it.
  const void* found = memmem(reinterpret_cast<const void*>(names), size,
                             start.data(), start.size());
  return found ? static_cast<const char*>(found) : "";
}
#else
std::string_view complete_symbol(const char*, std::string_view) { return ""; }
#endif

Version running_version() {
  const char* (*text)() = nullptr;
  int minor = 0;
  if (!find(kCompiler, "TF_Version", text) ||
      std::sscanf(text(), "2.%d", &minor) != 1) {
    return {};
  }
  return {minor, std::strstr(text(), "dev") != nullptr};
}

const char* version_obstacle(bool may_be_untested) {
  if (!kIsOnLinux) return "that needs Linux";
  const auto [minor, is_nightly] = running_version();
  if (minor < 0) return "this TensorFlow does not say which version it is";
  static_assert(TFOP_OLDEST_XLA == 16);
  if (minor < TFOP_OLDEST_XLA) return "that needs TensorFlow 2.16 or later";
  if (may_be_untested || minor <= TFOP_NEWEST + is_nightly) return nullptr;
  return "its library is older than this TensorFlow, with which that is not "
         "known to be safe (a newer release of the package may be, and "
         "PORTABLE_XLA=1 or PORTABLE_GPU=1 tries this one)";
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace portable::internal::tf
