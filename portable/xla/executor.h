// What the handlers of both devices share.

#ifndef PORTABLE_XLA_EXECUTOR_H_
#define PORTABLE_XLA_EXECUTOR_H_

#include "portable/private/own_pool.h"
#include "portable/xla/call.h"

namespace portable::internal::xla {

class XlaExecutor : public Executor {
 public:
  explicit XlaExecutor(const Plan& plan) : plan_(plan) {}

  void* input(int index, Shape& shape) final {
    for (const Dim size : plan_.inputs[index]) shape.append(size);
    return input_data(index);
  }

  void* allocate_output(int index, const Shape& shape, int64_t) final {
    check<Internal>(shape == plan_.outputs[index], "The shape rule gives ",
                    shape.name(), " the shape ", shape, ", but gave ",
                    plan_.outputs[index], " when XLA compiled the op.");
    return output_data(index);
  }

  int threads() override { return plan_.threads; }
  void schedule(void (*task)(void*), void* argument) override {
    schedule_on_own_pool(threads() - 1, task, argument);
  }

 protected:
  ~XlaExecutor() = default;
  virtual void* input_data(int index) const = 0;
  virtual void* output_data(int index) const = 0;

  const Plan& plan_;
};

// An FfiCall is one call through XLA's FFI.
class FfiCall {
 public:
  FfiCall(const ffi::CallFrame& frame, std::string_view description);

  const Plan& plan() const { return *plan_; }
  void* input(int index) const;
  void* output(int index) const;

  const ffi::Api& api() const { return frame_.api->fields; }
  // Returns whether `api` has the functions for XLA's threads and allocator.
  bool can_borrow() const { return ffi::has_all_functions(*frame_.api); }

  // Calls a function of `api`, whose request starts with the call's context.
  // Returns whether it succeeds.
  template <typename Fields>
  bool ask(ffi::Error* (*function)(ffi::Sized<Fields>*), Fields& fields) const {
    ffi::Sized<Fields> request = {};
    request.fields = fields;
    request.fields.context = frame_.context;
    const bool is_done = succeeds(function(&request));
    fields = request.fields;
    return is_done;
  }

 private:
  bool succeeds(ffi::Error* error) const;

  const ffi::CallFrame& frame_;
  const std::shared_ptr<const Plan> plan_;
};

// Answers XLA's questions, and turns what `run` throws into XLA's error.
// `on_failure` runs first, while the exception is the current one.
ffi::Error* handle_with(
    ffi::CallFrame* frame, void (*run)(const FfiCall&), uint32_t traits = 0,
    void (*on_failure)(std::string_view description) = nullptr) noexcept;

}  // namespace portable::internal::xla

#endif  // PORTABLE_XLA_EXECUTOR_H_
