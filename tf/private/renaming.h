// The names under which tfop.load registers a library's ops.
//
// TensorFlow cannot unload an op, so an edited one needs another name. The file
// LIBRARY.names, if there is one, has lines of an op's own name and its new
// one.

#ifndef TFOP_RENAMING_H_
#define TFOP_RENAMING_H_

#include <cstdio>
#include <string>

namespace tfop {

// It closes `names`, which is that file or null.
static std::string NewName(const std::string& op, FILE* names) {
  if (!names) return op;
  std::string name = op;
  for (char own[1024], renamed[1024];
       std::fscanf(names, "%1023s %1023s", own, renamed) == 2;) {
    if (own == op) name = renamed;
  }
  std::fclose(names);
  return name;
}

}  // namespace tfop

#endif  // TFOP_RENAMING_H_
