// Stands in for libtensorflow_framework.so.2 while an op is built.
//
// Ops link it, as the real library would write its symbol versions into them,
// and takes seconds to link to. It defines exactly what tf/symbols.txt lists.
// It also prints what a portable op registers, so check_library.py can list the
// ops without loading TensorFlow.

#include <cstdio>

#include "../tf/functions.h"

namespace {

// NULs set it apart from whatever the op's own code prints.
void* report(const char* kind, const char* text) {
  std::printf("%ctfop %s%c%s%c", 0, kind, 0, text, 0);
  std::fflush(stdout);
  return nullptr;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* TF_NewOpDefinitionBuilder(const char* op) { return report("op", op); }
void* TF_NewKernelBuilder(const char* op) { return report("kernel", op); }
void TF_OpDefinitionBuilderAddAttr(void*, const char* spec) {
  report("attr", spec);
}

// A null pointer and the code OK are both 0.
#define DOES_NOTHING(name) \
  void* name() { return nullptr; }

PORTABLE_EACH_OTHER_FUNCTION(DOES_NOTHING)

}  // extern "C"
#pragma GCC visibility pop
