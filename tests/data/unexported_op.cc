#include "tensorflow/cc/framework/scope.h"
#include "tensorflow/core/framework/op.h"

REGISTER_OP("Unexported");

// The headers declare this, and the framework library does not export it.
bool HasScope() { return tensorflow::Scope::NewRootScope().ok(); }
