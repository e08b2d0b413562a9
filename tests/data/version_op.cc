// The op's name tells which branch the preprocessor took.

#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/public/version.h"

#if TF_MAJOR_VERSION == 2 && TF_MINOR_VERSION >= 16
REGISTER_OP("NewBranch");
#else
REGISTER_OP("OldBranch");
#endif
