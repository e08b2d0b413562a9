// It loads a library as any host does, but claims to run the TensorFlow that it
// is told to.

#include <stdio.h>

#include "tensorflow/c/c_api.h"

static const char* version;

const char* TF_Version(void) { return version; }

int main(int count, char** arguments) {
  version = arguments[1];
  TF_Status* status = TF_NewStatus();
  TF_LoadLibrary(arguments[2], status);
  puts(TF_Message(status));
  const int code = TF_GetCode(status);
  printf("kernels: %d\n",
         TF_GetRegisteredKernelsForOp(arguments[3], status)->length > 0);
  return code;
}
