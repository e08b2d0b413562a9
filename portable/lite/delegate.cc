// The external delegate: it takes each node whose op is linked in.

#include <new>

#include "portable/lite/adapter.h"

namespace portable::internal::lite {
namespace {

const OpInfo* op_of(LiteContext* context, int index, LiteNode** node) {
  Registration* registration;
  if (context->get_node(context, index, node, &registration) != kOk ||
      registration->builtin_code != kCustomOp || !registration->custom_name) {
    return nullptr;
  }
  return op_in_slot(slot_for(registration->custom_name));
}

void* init(LiteContext* context, const char* buffer, size_t) {
  const auto* parameters = reinterpret_cast<const DelegateParameters*>(buffer);
  LiteNode* node;
  const OpInfo* op = op_of(context, *parameters->nodes->begin(), &node);
  if (!op) return nullptr;
  const size_t size = node->options ? node->options_size : 0;
  return new_kernel(*op, {node->options, size}, node);
}

// This takes one node at a time, so that TFLite plans the memory between two of
// them, and can resize what follows a dynamic output.
Status take_nodes(LiteContext* context, Delegate* delegate) noexcept try {
  Ints* plan;
  if (context->get_plan(context, &plan) != kOk) return kError;
  const int* first = plan->begin();
  for (const int index : std::vector<int>(first, first + plan->size)) {
    LiteNode* node;
    const OpInfo* op = op_of(context, index, &node);
    if (!op) continue;
    const int one_node[] = {1, index};
    const Status status = context->replace_nodes(
        context, registration_with(init, op->names.op),
        reinterpret_cast<const Ints*>(one_node), delegate);
    if (status != kOk) return status;
  }
  return kOk;
} catch (const std::bad_alloc&) {
  return kError;
}

}  // namespace

PORTABLE_EXPORT void* tflite_plugin_create_delegate(
    const char* const*, const char* const*, size_t option_count,
    void (*report_error)(const char*)) {
  if (option_count > 0) {
    if (report_error) report_error("This delegate takes no options.");
    return nullptr;
  }
  return new (std::nothrow)
      Delegate{nullptr, take_nodes, {}, kAllowDynamicTensors, {}};
}

PORTABLE_EXPORT void tflite_plugin_destroy_delegate(void* delegate) {
  delete static_cast<Delegate*>(delegate);
}

}  // namespace portable::internal::lite
