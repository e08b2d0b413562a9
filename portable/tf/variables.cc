// Reaches the memory of variables. The functions for that are experimental, and
// TensorFlow 2.20 and 2.21 do not export them, so they are looked up.

#include <cstring>
#include <numeric>

#include "portable/private/cuda.h"
#include "portable/tf/adapter.h"
#include "portable/tf/lookup.h"

namespace portable::internal::tf {
namespace {

using CopyTensor = void(TF_OpKernelContext*, TF_Tensor* from, TF_Tensor* to);

struct VariableFunctions {
  void (*lock)(TF_OpKernelContext*, bool is_exclusive, bool is_sparse,
               const int* inputs, size_t count, CopyTensor*, void** locks,
               TF_Status*);
  void (*unlock)(void* locks);
  void (*get)(TF_OpKernelContext*, int input, bool is_locked, bool is_variant,
              bool is_sparse, CopyTensor*, TF_Tensor** result, TF_Status*);
  size_t (*bytes_of)(const TF_Tensor*);
  const bool are_found =
      find(kFramework, "TF_MaybeLockVariableInputMutexesInOrder", lock) &&
      find(kFramework, "TF_ReleaseVariableInputLockHolder", unlock) &&
      find(kFramework, "TF_GetInputTensorFromVariable", get) &&
      find(kFramework, "TF_TensorByteSize", bytes_of);
};

const VariableFunctions& variable_functions() {
  static const VariableFunctions functions = {};
  return functions;
}

// TensorFlow calls this if a reader still holds the variable's memory. It takes
// over both tensors, and has no way to return an error.
template <bool kIsOnGpu>
void copy_tensor(TF_OpKernelContext* context, TF_Tensor* from,
                 TF_Tensor* to) noexcept {
  const OwnedTensor owned[] = {OwnedTensor(from), OwnedTensor(to)};
  const size_t bytes = variable_functions().bytes_of(from);
  if (!bytes) return;
  if (!kIsOnGpu) {
    std::memcpy(TF_TensorData(to), TF_TensorData(from), bytes);
    return;
  }
  try {
    cuda::copy_on_device(TF_TensorData(to), TF_TensorData(from), bytes,
                         stream_of(context));
  } catch (...) {
    const OwnedStatus status(TF_NewStatus());
    set_to_current_failure(status.get());
    TF_OpKernelContext_Failure(context, status.get());
  }
}

// TensorFlow would wait for ever for a lock that it has just taken.
void check_are_distinct(const Layout& layout, TF_OpKernelContext* context,
                        TF_Status* status) {
  const void* handles[kMaxItems];
  for (int i = 0; i < layout.variables; ++i) {
    Shape unused;
    handles[i] = TF_TensorData(get_input(context, i, unused, status).get());
    for (int other = 0; other < i; ++other) {
      check(handles[other] != handles[i], layout.inputs.name(other), " and ",
            layout.inputs.name(i), " are one variable. Pass two.");
    }
  }
}

}  // namespace

LockedVariables::LockedVariables(const Node& node, TF_OpKernelContext* context,
                                 TF_Status* status, bool is_on_gpu)
    : node_(node), context_(context), status_(status), is_on_gpu_(is_on_gpu) {
  const int count = node.layout().variables;
  if (!count) return;
  check<Unimplemented>(
      variable_functions().are_found,
      "This TensorFlow cannot update a variable in place. Call the op through "
      "its Python function, which then takes another way.");
  if (count > 1) check_are_distinct(node.layout(), context, status);
  int inputs[kMaxItems];
  std::iota(inputs, inputs + count, 0);
  variable_functions().lock(context, true, false, inputs, count, nullptr,
                            &locks_, status);
  throw_if_failed(status);
}

LockedVariables::~LockedVariables() {
  if (locks_) variable_functions().unlock(locks_);
}

OwnedTensor LockedVariables::tensor(int index) const {
  TF_Tensor* result = nullptr;
  variable_functions().get(context_, index, true, false, false,
                           is_on_gpu_ ? copy_tensor<true> : copy_tensor<false>,
                           &result, status_);
  OwnedTensor tensor(result);
  throw_if_failed(status_);
  const char* name = node_.layout().inputs.name(index);
  check<FailedPrecondition>(result != nullptr, name, " has no value.");
  const DType found = dtype_from_number(TF_TensorType(result));
  check(found == node_.input_dtype(index), name, " is ", name_of(found),
        ", but must be ", name_of(node_.input_dtype(index)), ".");
  return tensor;
}

// Python calls this.
PORTABLE_EXPORT int portable_updates_in_place() {
  return variable_functions().are_found;
}

}  // namespace portable::internal::tf
