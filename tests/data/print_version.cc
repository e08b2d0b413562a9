#include <cstdio>

#ifndef NDEBUG
#error "TensorFlow is built with NDEBUG"
#endif

int main() {
  std::printf("version %d.%d.%d\n", TF_MAJOR_VERSION, TF_MINOR_VERSION,
              TF_PATCH_VERSION);
}
