#include "portable/tests/fake_executor.h"

#include <cstdlib>
#include <cstring>
#include <new>

#include "portable/private/registry.h"

namespace portable {

void internal::accept_op(const OpInfo&, int) noexcept {}
void internal::refuse_op(const OpInfo&, const char*) noexcept { std::abort(); }

namespace tests {

const internal::OpInfo& registered(std::string_view name) {
  return internal::require_op(name);
}

std::vector<internal::AttrValue> default_attrs(const internal::OpInfo& op) {
  std::vector<internal::AttrValue> values(op.names.attrs.size);
  op.defaults(values.data());
  return values;
}

internal::Buffer buffer(const char* name, const Shape& shape, void* data) {
  internal::Buffer result{data, shape.size(), shape};
  result.shape.set_name(name);
  return result;
}

FakeExecutor::FakeExecutor(int threads, Pool pool)
    : threads_(threads), pool_(pool) {}

FakeExecutor::~FakeExecutor() {
  finish_tasks();
  for (const internal::Buffer& output : outputs_) std::free(output.data);
}

void FakeExecutor::add_input(const Shape& shape, void* data) {
  inputs_.add(buffer("", shape, data));
}

void* FakeExecutor::input(int index, Shape& shape) {
  for (const Dim dim : inputs_[index].shape) shape.append(dim);
  return inputs_[index].data;
}

void* FakeExecutor::allocate_output(int index, const Shape& shape,
                                    int64_t size) {
  // The memory fits any number, and is not zero, so an unwritten element shows.
  const size_t bytes = size * 16 + 1;
  outputs_[index] = {std::memset(std::malloc(bytes), 0x7B, bytes), size, shape};
  return outputs_[index].data;
}

internal::Block FakeExecutor::allocate_scratch(int64_t bytes) {
  scratch_bytes += bytes;
  return {operator new(bytes, std::align_val_t(64)), new int64_t(bytes)};
}

void FakeExecutor::free_scratch(internal::Block block) noexcept {
  scratch_bytes -= *static_cast<int64_t*>(block.handle);
  delete static_cast<int64_t*>(block.handle);
  operator delete(block.data, std::align_val_t(64));
}

void FakeExecutor::schedule(void (*task)(void*), void* argument) {
  ++scheduled;
  if (pool_ == Pool::kAtOnce) return task(argument);
  check<Unavailable>(pool_ != Pool::kRefuses, "The pool is closed.");
  tasks_.add({task, argument, {}});
  if (pool_ == Pool::kAfterTheOp) return;
  const auto run = [](void* added) -> void* {
    static_cast<Task*>(added)->run(static_cast<Task*>(added)->argument);
    return nullptr;
  };
  Task& added = tasks_.last();
  if (tasks_.overflowed || pthread_create(&added.thread, nullptr, run, &added))
    std::abort();
}

void FakeExecutor::finish_tasks() {
  for (const Task& task : tasks_) {
    if (pool_ == Pool::kOnAThread) {
      pthread_join(task.thread, nullptr);
    } else {
      task.run(task.argument);
    }
  }
  tasks_.size = 0;
}

}  // namespace tests
}  // namespace portable
