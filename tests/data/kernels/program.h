// What the programs in this folder share. Each takes the name of one case, or
// lists its cases. nvcc and the simulated GPU compile the same sources.

#ifndef TESTS_DATA_KERNELS_PROGRAM_H_
#define TESTS_DATA_KERNELS_PROGRAM_H_

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define EXPECT(...)                                                       \
  if (!(__VA_ARGS__)) {                                                   \
    std::printf("Wrong result at line %d: %s\n", __LINE__, #__VA_ARGS__); \
    std::exit(1);                                                         \
  }

inline cudaStream_t stream;

inline void check(cudaError_t error) {
  if (!error) return;
  std::printf("CUDA fails: %s\n", cudaGetErrorString(error));
  std::exit(3);
}

// An Array has a copy on each device. The GPU's starts as the CPU's.
template <typename T, int kSize>
struct Array {
  Array() : Array([](int) { return T(); }) {}
  template <typename Function>
  explicit Array(Function element) : host(new T[kSize]) {
    for (int i = 0; i < kSize; ++i) host[i] = element(i);
    check(cudaMalloc(&device, sizeof(T[kSize])));
    check(cudaMemcpyAsync(device, host, sizeof(T[kSize]),
                          cudaMemcpyHostToDevice, stream));
  }

  // Waits for the kernels, and returns what they have left.
  const T* fetch() {
    check(cudaGetLastError());
    check(cudaMemcpyAsync(host, device, sizeof(T[kSize]),
                          cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    return host;
  }

  T *host, *device;
};

inline int position(int i) { return i; }

// Runs a kernel on 4096 numbers, each of which starts as its position.
template <typename Kernel>
const int* run(Kernel kernel, dim3 blocks, dim3 threads, int shared_bytes = 0) {
  Array<int, 4096> x(position);
  kernel<<<blocks, threads, shared_bytes, stream>>>(x.device);
  return x.fetch();
}

struct Case {
  Case(const char* name, void (*run)()) : name(name), run(run), next(first) {
    first = this;
  }

  const char* name;
  void (*run)();
  const Case* next;
  inline static const Case* first = nullptr;
};

#define CASE(name)                           \
  void run_##name();                         \
  const Case case_##name(#name, run_##name); \
  void run_##name()

int main(int count, char** arguments) {
  for (const Case* each = Case::first; each; each = each->next) {
    if (count == 1) {
      std::puts(each->name);
    } else if (!std::strcmp(each->name, arguments[1])) {
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      each->run();
      check(cudaGetLastError());
      check(cudaStreamSynchronize(stream));
      return 0;
    }
  }
  return count == 1 ? 0 : 2;
}

#endif  // TESTS_DATA_KERNELS_PROGRAM_H_
