// It is written for an old TensorFlow, and has one line that no longer
// compiles.

#include "tensorflow/core/platform/errors.h"
#include "tensorflow/core/platform/status.h"
#include "tensorflow/core/platform/types.h"
namespace tensorflow {
Status Check(int64 size, const string& name) {
  if (size < 0) return errors::InvalidArgument(name);
  return Status::OK();
}
}  // namespace tensorflow
