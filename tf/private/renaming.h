// The names under which tfop.load registers a library's ops.
//
// TensorFlow cannot unload an op, so an edited one needs another name. The file
// LIBRARY.names, if there is one, has lines of an op's own name and its new
// one.

#ifndef TFOP_RENAMING_H_
#define TFOP_RENAMING_H_

#include <dlfcn.h>

#include <fstream>
#include <string>

namespace tfop {

static std::string NewName(const std::string& op) {
  Dl_info library;
  if (!dladdr(reinterpret_cast<void*>(&NewName), &library)) return op;
  std::ifstream names(std::string(library.dli_fname) + ".names");
  for (std::string own, renamed; names >> own >> renamed;) {
    if (own == op) return renamed;
  }
  return op;
}

}  // namespace tfop

#endif  // TFOP_RENAMING_H_
