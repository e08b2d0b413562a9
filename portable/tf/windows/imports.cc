// On Windows a library names the file of each function that it imports, and
// TensorFlow has moved its C API between files. So this one defines each
// function as a jump, to an address that it finds as it loads.

#include "portable/private/system.h"
#include "portable/tf/functions.h"

namespace {

bool is_any_missing = false;

// This stands in for a missing function, so that registering ops does no harm.
void* do_nothing() { return nullptr; }

void* find_in_tensorflow(const char* name) {
  for (const char* file :
       {"_pywrap_tensorflow_common.dll", "_pywrap_tensorflow_internal.pyd",
        "tensorflow.dll"}) {
    if (void* found = portable::internal::find_address(file, name))
      return found;
  }
  is_any_missing = true;
  return reinterpret_cast<void*>(do_nothing);
}

}  // namespace

#define PORTABLE_IMPORT(name)                        \
  extern "C" {                                       \
  [[gnu::used]] void* portable_address_of_##name;    \
  }                                                  \
  extern "C" [[gnu::naked]] void name() {            \
    asm("jmp *portable_address_of_" #name "(%rip)"); \
  }
PORTABLE_EACH_TELLING_FUNCTION(PORTABLE_IMPORT)
PORTABLE_EACH_OTHER_FUNCTION(PORTABLE_IMPORT)

// The priority puts it before each PORTABLE_OP.
[[gnu::constructor(101)]] static void find_tensorflows_functions() {
#define PORTABLE_FIND(name) \
  portable_address_of_##name = find_in_tensorflow(#name);
  PORTABLE_EACH_TELLING_FUNCTION(PORTABLE_FIND)
  PORTABLE_EACH_OTHER_FUNCTION(PORTABLE_FIND)
}

// Returning 0 fails the load.
extern "C" int DllMain(void*, unsigned long, void*) { return !is_any_missing; }
