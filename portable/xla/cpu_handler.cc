// Runs a Node on the buffers that XLA has allocated on the CPU.

#include "portable/xla/executor.h"

namespace portable::internal::xla {
namespace {

class UntypedExecutor final : public XlaExecutor {
 public:
  UntypedExecutor(const Plan& plan, void* const* inputs, void* const* outputs)
      : XlaExecutor(plan), inputs_(inputs), outputs_(outputs) {}

 private:
  void* input_data(int index) const override { return inputs_[index]; }
  void* output_data(int index) const override { return outputs_[index]; }

  void* const* inputs_;
  void* const* outputs_;
};

class FfiExecutor final : public XlaExecutor {
 public:
  explicit FfiExecutor(const FfiCall& call)
      : XlaExecutor(call.plan()), call_(call) {}

  int threads() override {
    if (asked_pool() == AskedPool::kNone) return 1;
    if (plan_.threads > 0) return plan_.threads;
    if (!call_.can_borrow()) return usable_cores();
    int64_t count = 1;
    ffi::ThreadCount question = {nullptr, &count};
    return call_.ask(call_.api().count_threads, question) ? count : 1;
  }

  void schedule(void (*task)(void*), void* argument) override {
    if (plan_.threads > 0 || !call_.can_borrow() ||
        asked_pool() == AskedPool::kOwn) {
      return XlaExecutor::schedule(task, argument);
    }
    ffi::Task request = {nullptr, task, argument};
    check<Unavailable>(call_.ask(call_.api().schedule, request),
                       "No thread is free.");
  }

 private:
  void* input_data(int index) const override { return call_.input(index); }
  void* output_data(int index) const override { return call_.output(index); }

  const FfiCall& call_;
};

}  // namespace

ffi::Error* handle(ffi::CallFrame* frame) noexcept {
  return handle_with(frame, [](const FfiCall& call) {
    FfiExecutor executor(call);
    call.plan().node->run(executor);
  });
}

void run_untyped(std::string_view description, void* const* inputs,
                 void* const* outputs) {
  const auto plan = plan_of(description);
  UntypedExecutor executor(*plan, inputs, outputs);
  plan->node->run(executor);
}

}  // namespace portable::internal::xla
