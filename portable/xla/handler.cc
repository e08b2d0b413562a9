// Runs a Node on the buffers that XLA has allocated.

#include "portable/private/own_pool.h"
#include "portable/xla/call.h"

namespace portable::internal::xla {
namespace {

class XlaHost : public Host {
 public:
  explicit XlaHost(const Plan& plan) : plan_(plan) {}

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
  ~XlaHost() = default;
  virtual void* input_data(int index) const = 0;
  virtual void* output_data(int index) const = 0;

  const Plan& plan_;
};

class UntypedHost final : public XlaHost {
 public:
  UntypedHost(const Plan& plan, void* const* inputs, void* const* outputs)
      : XlaHost(plan), inputs_(inputs), outputs_(outputs) {}

 private:
  void* input_data(int index) const override { return inputs_[index]; }
  void* output_data(int index) const override { return outputs_[index]; }

  void* const* inputs_;
  void* const* outputs_;
};

class FfiHost final : public XlaHost {
 public:
  FfiHost(const Plan& plan, const ffi::CallFrame& frame)
      : XlaHost(plan), frame_(frame), api_(frame.api->fields) {
    check<Internal>(
        frame.inputs.fields.count == int64_t(plan.inputs.size()) &&
            frame.outputs.fields.count == int64_t(plan.outputs.size()),
        "XLA gives the op another number of tensors than it has.");
  }

  int threads() override {
    if (asked_pool() == AskedPool::kNone) return 1;
    if (plan_.threads > 0) return plan_.threads;
    if (!is_known_version()) return usable_cores();
    int64_t count = 1;
    ffi::Sized<ffi::ThreadCount> question = {};
    question.fields = {frame_.context, &count};
    return succeeds(api_.count_threads(&question)) ? count : 1;
  }

  void schedule(void (*task)(void*), void* argument) override {
    if (plan_.threads > 0 || !is_known_version() ||
        asked_pool() == AskedPool::kOwn) {
      return XlaHost::schedule(task, argument);
    }
    ffi::Sized<ffi::Task> request = {};
    request.fields = {frame_.context, task, argument};
    check<Unavailable>(succeeds(api_.schedule(&request)), "No thread is free.");
  }

 private:
  // An input that decides a shape may come as bytes, so only counts are held to
  // the plan.
  static void* data_of(const ffi::Buffer& buffer, const Shape& shape) {
    int64_t count = 1;
    for (int axis = 0; axis < buffer.rank; ++axis) count *= buffer.dims[axis];
    check<Internal>(count >= shape.size(), "XLA gives the op ", count,
                    " elements for a tensor of the shape ", shape, ".");
    return buffer.data;
  }
  void* input_data(int index) const override {
    return data_of(frame_.inputs.fields.items[index]->fields,
                   plan_.inputs[index]);
  }
  void* output_data(int index) const override {
    return data_of(frame_.outputs.fields.items[index]->fields,
                   plan_.outputs[index]);
  }

  bool is_known_version() const {
    const auto [major, minor] = api_.version.fields;
    return major == 0 && minor <= ffi::kNewestMinor;
  }

  bool succeeds(ffi::Error* error) const {
    ffi::Sized<ffi::Error*> request = {};
    if ((request.fields = error)) api_.destroy_error(&request);
    return !error;
  }

  const ffi::CallFrame& frame_;
  const ffi::Api& api_;
};

std::string_view description_in(const ffi::Attributes& attributes) {
  check<Internal>(
      attributes.count == 1 && attributes.kinds[0] == ffi::kStringAttribute,
      "A call of a portable op has one attribute, its description.");
  const auto* text = static_cast<const ffi::Bytes*>(attributes.values[0]);
  return {text->data, text->size};
}

}  // namespace

ffi::Error* handle(ffi::CallFrame* frame) noexcept {
  // XLA first asks for the version of the ABI, and may then give no `api`.
  if (const ffi::Extension* query = frame->extensions;
      query && query->kind == ffi::kMetadataExtension) {
    query->metadata->version = {};
    query->metadata->version.fields = {0, 1};
    query->metadata->traits = 0;
    return nullptr;
  }
  if (frame->stage != ffi::kExecuteStage) return nullptr;
  try {
    const auto plan = plan_of(description_in(frame->attributes.fields));
    FfiHost host(*plan, *frame);
    plan->node->run(host);
    return nullptr;
  } catch (...) {
    const auto [code, message] = current_failure();
    const Printable printable(message);
    ffi::Sized<ffi::NewError> error = {};
    error.fields = {printable.text, static_cast<int>(code)};
    return frame->api->fields.create_error(&error);
  }
}

void run_untyped(std::string_view description, void* const* inputs,
                 void* const* outputs) {
  const auto plan = plan_of(description);
  UntypedHost host(*plan, inputs, outputs);
  plan->node->run(host);
}

}  // namespace portable::internal::xla
