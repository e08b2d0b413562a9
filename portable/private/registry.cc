#include "portable/private/registry.h"

#include "portable/private/object_cache.h"

namespace portable::internal {
namespace {

const OpInfo* registered[kSlots];
int registered_count;
const GpuKernel* latest_gpu_kernel;

const GpuKernel* gpu_kernel_of(const OpInfo& op, const GpuKernel* kernel) {
  std::string_view name = op.declared_name;
  if (op.names.purpose == Purpose::kOnValues)
    name = name.substr(0, name.find(kHelperMark));
  while (kernel && kernel->op != name) kernel = kernel->earlier;
  return kernel;
}

// A framework computes a pure op only once for the same inputs, and in any
// order. So it would miss a change to a state, a variable or a file.
const OpInfo& stateful_if_needed(const OpInfo& op) {
  const bool has_effect = op.signature.has_state() || op.signature.variables();
  if (op.names.is_stateful || !(has_effect || may_read_a_file(op))) return op;
  Names names = op.names;
  names.is_stateful = true, names.only_reads = !has_effect;
  return with_names(op, names);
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

const OpInfo& with_names(const OpInfo& op, const Names& names) {
  return *new OpInfo{*new Names(names), op.signature,       op.defaults,
                     op.create,         op.create_from_raw, op.destroy,
                     op.shape,          op.partial_shape,   op.compute_for,
                     op.declared_name};
}

void say_left_out(const OpInfo& op, const char* reason) noexcept {
  std::fprintf(stderr, "The portable op %s is left out. %s\n", op.names.op,
               reason);
}

bool has_gpu_kernels() { return latest_gpu_kernel != nullptr; }

bool is_capturable(const OpInfo& op) {
  bool fits = op.names.is_capturable && !op.names.is_stateful &&
              gpu_kernel_of(op, latest_gpu_kernel);
  for (const Argument& input : op.signature.inputs) {
    fits &= !input.is_in_host_memory;
  }
  return fits;
}

bool has_gpu_kernel_for_all(const OpInfo& op, List<DType> chosen) {
  if (chosen.size == op.names.type_attrs.size)
    return gpu_compute_for(op, chosen) != nullptr;
  bool found = true;
  for (const DType dtype : op.signature.allowed_types[chosen.size++]) {
    chosen.last() = dtype;
    found &= has_gpu_kernel_for_all(op, chosen);
  }
  return found;
}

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
    const int slot = registered_count++;
    registered[slot] = &stateful_if_needed(op);
    accept_op(*registered[slot], slot);
  }
}

}  // namespace portable::internal
