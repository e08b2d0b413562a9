#include "portable/xla/executor.h"

namespace portable::internal::xla {
namespace {

std::string_view description_in(const ffi::Attributes& attributes) {
  check<Internal>(
      attributes.count == 1 && attributes.kinds[0] == ffi::kStringAttribute,
      "A call of a portable op has one attribute, its description.");
  const auto* text = static_cast<const ffi::Bytes*>(attributes.values[0]);
  return {text->data, text->size};
}

// An input that decides a shape may come as bytes, so only counts are held to
// the plan.
void* data_of(const ffi::Buffer& buffer, const Shape& shape) {
  int64_t count = 1;
  for (int axis = 0; axis < buffer.rank; ++axis) count *= buffer.dims[axis];
  check<Internal>(count >= shape.size(), "XLA gives the op ", count,
                  " elements for a tensor of the shape ", shape, ".");
  return buffer.data;
}

}  // namespace

FfiCall::FfiCall(const ffi::CallFrame& frame, std::string_view description)
    : frame_(frame), plan_(plan_of(description)) {
  // A stateful op may have one more of each, which orders its calls.
  const auto fits = [&](const ffi::Buffers& buffers, int64_t count) {
    return buffers.count == count ||
           (buffers.count == count + 1 && is_ordered(plan_->node->op()));
  };
  check<Internal>(fits(frame.inputs.fields, plan_->inputs.size()) &&
                      fits(frame.outputs.fields, plan_->outputs.size()),
                  "XLA gives the op another number of tensors than it has.");
}

void* FfiCall::input(int index) const {
  return data_of(frame_.inputs.fields.items[index]->fields,
                 plan_->inputs[index]);
}

void* FfiCall::output(int index) const {
  return data_of(frame_.outputs.fields.items[index]->fields,
                 plan_->outputs[index]);
}

bool FfiCall::succeeds(ffi::Error* error) const {
  ffi::Sized<ffi::Error*> request = {};
  if ((request.fields = error)) api().destroy_error(&request);
  return !error;
}

ffi::Error* handle_with(ffi::CallFrame* frame, void (*run)(const FfiCall&),
                        uint32_t traits,
                        void (*on_failure)(std::string_view)) noexcept {
  // XLA first asks for the version of the ABI, and may then give no `api`.
  if (const ffi::Extension* query = frame->extensions;
      query && query->kind == ffi::kMetadataExtension) {
    query->metadata->version = {};
    query->metadata->version.fields = {0, 1};
    query->metadata->traits = traits;
    return nullptr;
  }
  if (frame->stage != ffi::kExecuteStage) return nullptr;
  std::string_view description;
  try {
    description = description_in(frame->attributes.fields);
    run(FfiCall(*frame, description));
    return nullptr;
  } catch (...) {
    if (on_failure) on_failure(description);
    const auto [code, message] = current_failure();
    const Printable printable(message);
    ffi::Sized<ffi::NewError> error = {};
    error.fields = {printable.text, static_cast<int>(code)};
    return frame->api->fields.create_error(&error);
  }
}

}  // namespace portable::internal::xla
