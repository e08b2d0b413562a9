#include "portable/private/registry.h"

namespace portable::internal {
namespace {

const OpInfo* registered[kSlots];
int registered_count;
const GpuKernel* latest_gpu_kernel;

const GpuKernel* gpu_kernel_of(const OpInfo& op, const GpuKernel* kernel) {
  while (kernel && std::string_view(kernel->op) != op.declared_name) {
    kernel = kernel->earlier;
  }
  return kernel;
}

}  // namespace

const OpInfo* op_in_slot(int slot) {
  return 0 <= slot && slot < registered_count ? registered[slot] : nullptr;
}

int slot_of(std::string_view name) {
  for (int slot = 0; slot < registered_count; ++slot) {
    if (name == registered[slot]->names.op) return slot;
  }
  return -1;
}

const OpInfo* find_op(std::string_view name) {
  return op_in_slot(slot_of(name));
}

const OpInfo& require_op(std::string_view name) {
  const OpInfo* op = find_op(name);
  check<NotFound>(op != nullptr, "This library has no op ", name, ".");
  return *op;
}

bool has_gpu_kernels() { return latest_gpu_kernel != nullptr; }

ComputeFunction gpu_compute_for(const OpInfo& op, const List<DType>& dtypes) {
  const GpuKernel* kernel = gpu_kernel_of(op, latest_gpu_kernel);
  return kernel ? kernel->compute_for(dtypes.items) : nullptr;
}

void register_gpu_kernel(GpuKernel& kernel) noexcept {
  kernel.earlier = std::exchange(latest_gpu_kernel, &kernel);
}

void register_op(const OpInfo& op) noexcept {
  static_assert(kSlots == 256);
  const GpuKernel* on_gpu = gpu_kernel_of(op, latest_gpu_kernel);
  if (registered_count == kSlots) {
    refuse_op(op, "A library holds at most 256 portable ops. Split it.");
  } else if (find_op(op.names.op)) {
    refuse_op(op, "Two PORTABLE_OPs have this name. Rename one.");
  } else if (on_gpu && gpu_kernel_of(op, on_gpu->earlier)) {
    refuse_op(op, "It has two PORTABLE_GPU_KERNELs. Remove one.");
  } else {
    registered[registered_count++] = &op;
    accept_op(op, registered_count - 1);
  }
}

}  // namespace portable::internal
