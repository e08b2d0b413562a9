// Linked into a host, this hides TensorFlow's libraries from a look-up by name,
// as if the host had them linked in. As the host ends, it says what the first
// preloaded library has found.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void* dlopen(const char* file, int mode) {
  if (file && strncmp(file, "libtensorflow", 13) == 0) return NULL;
  void* (*next)(const char*, int) = dlsym(RTLD_NEXT, "dlopen");
  return next(file, mode);
}

__attribute__((destructor)) static void report(void) {
  const char* (*pool)(const char**) =
      dlsym(RTLD_DEFAULT, "portable_thread_pool");
  const char* (*gpu)(void) = dlsym(RTLD_DEFAULT, "portable_gpu_obstacle");
  const char* (*xla)(void) = dlsym(RTLD_DEFAULT, "portable_xla_obstacle");
  const char* reason;
  if (!pool) return;
  printf("pool: %s; obstacles: %s, %s\n", pool(&reason), gpu() ? gpu() : "none",
         xla() ? xla() : "none");
}
