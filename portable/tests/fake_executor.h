// Stands in for a framework and its adapter.

#ifndef PORTABLE_TESTS_FAKE_EXECUTOR_H_
#define PORTABLE_TESTS_FAKE_EXECUTOR_H_

#include <pthread.h>

#include <string_view>
#include <vector>

#include "portable/private/node.h"

namespace portable::tests {

// Returns what PORTABLE_OP registered under this name.
const internal::OpInfo& registered(std::string_view name);
std::vector<internal::AttrValue> default_attrs(const internal::OpInfo& op);

internal::Buffer buffer(const char* name, const Shape& shape, void* data);

class FakeExecutor : public internal::Executor {
 public:
  // Says when a scheduled task runs.
  enum class Pool { kAtOnce, kAfterTheOp, kOnAThread, kRefuses };

  explicit FakeExecutor(int threads = 1, Pool pool = Pool::kAtOnce);
  ~FakeExecutor();

  void add_input(const Shape& shape, void* data);
  const Shape& output_shape(int index) const { return outputs_[index].shape; }
  template <typename T>
  std::vector<T> output(int index) const {
    const T* data = static_cast<const T*>(outputs_[index].data);
    return std::vector<T>(data, data + outputs_[index].size);
  }
  // Runs the tasks that were held back, and waits for the threads.
  void finish_tasks();

  void* input(int index, Shape& shape) override;
  void* allocate_output(int index, const Shape& shape, int64_t size) override;
  internal::Block allocate_scratch(int64_t bytes) override;
  void free_scratch(internal::Block block) noexcept override;
  int threads() override { return threads_; }
  void schedule(void (*task)(void*), void* argument) override;

  int scheduled = 0;
  int64_t scratch_bytes = 0;  // It counts those that are not yet freed.

 private:
  struct Task {
    void (*run)(void*);
    void* argument;
    pthread_t thread;
  };

  const int threads_;
  const Pool pool_;
  internal::List<internal::Buffer> inputs_;
  internal::Buffer outputs_[internal::kMaxItems];
  internal::List<Task> tasks_;
};

}  // namespace portable::tests

#endif  // PORTABLE_TESTS_FAKE_EXECUTOR_H_
