// Several threads record one event and wait for it, as TensorFlow's do.

#include <cstdio>
#include <thread>
#include <vector>

extern "C" {
int cuCtxSynchronize();
int cuStreamCreate(void** stream);
int cuStreamWaitEvent(void* stream, void* event);
int cuLaunchHostFunc(void* stream, void (*function)(void*), void* argument);
int cuEventCreate(void** event);
int cuEventRecord(void* event, void* stream);
int cuEventQuery(void* event);
int cuEventSynchronize(void* event);
}

int main() {
  void* event;
  cuEventCreate(&event);
  int calls = 0;  // Only the driver's thread counts.
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      void* stream;
      cuStreamCreate(&stream);
      cuLaunchHostFunc(stream, [](void* count) { ++*(int*)count; }, &calls);
      for (int i = 0; i < 100000; ++i) {
        cuEventRecord(event, stream);
        cuStreamWaitEvent(stream, event);
        cuEventQuery(event);
      }
      cuEventSynchronize(event);
    });
  }
  for (std::thread& thread : threads) thread.join();
  cuCtxSynchronize();
  std::printf("%d calls\n", calls);
}
