#include "portable/vectorised.h"

#include <cstdlib>
#include <string_view>

namespace portable::internal {
namespace {

int detect_vector_bytes() {
#if defined(__x86_64__)
  const char* setting = std::getenv("PORTABLE_VECTOR_BYTES");
  const std::string_view limit = setting ? setting : "";
  __builtin_cpu_init();
  if (limit == "16" || !__builtin_cpu_supports("avx2") ||
      !__builtin_cpu_supports("fma")) {
    return 16;
  }
  const bool has_avx512 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return has_avx512 && limit != "32" ? 64 : 32;
#else
  return 16;
#endif
}

}  // namespace

int vector_bytes() {
  static const int bytes = detect_vector_bytes();
  return bytes;
}

}  // namespace portable::internal
