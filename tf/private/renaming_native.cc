// Renames native ops and their kernels as they are registered. The linker's
// --wrap leads here, whichever macro made the name.

#include <dlfcn.h>

#include "renaming.h"
#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/kernel_def_builder.h"
#include "tensorflow/core/framework/op.h"

namespace tf = tensorflow;

#pragma GCC visibility push(hidden)
tf::InitOnStartupMarker
RegisterRenamed(tf::register_op::OpDefBuilderWrapper*) asm(
    "__wrap__ZN10tensorflow11register_op19OpDefBuilderWrapperclEv");
tf::KernelDef* BuildRenamed(tf::KernelDefBuilder*) asm(
    "__wrap__ZN10tensorflow16KernelDefBuilder5BuildEv");

namespace tfop {
// xla_registration.h calls this too.
std::string RegisteredName(const std::string& op) {
  Dl_info library;
  if (!dladdr(reinterpret_cast<void*>(&RegisteredName), &library)) return op;
  const std::string path = std::string(library.dli_fname) + ".names";
  return NewName(op, std::fopen(path.c_str(), "re"));
}
}  // namespace tfop
#pragma GCC visibility pop

tf::KernelDef* Build(tf::KernelDefBuilder*) asm(
    "__real__ZN10tensorflow16KernelDefBuilder5BuildEv");

tf::InitOnStartupMarker RegisterRenamed(
    tf::register_op::OpDefBuilderWrapper* op) {
  tf::OpRegistry::Global()->Register(
      [builder = op->builder()](tf::OpRegistrationData* data) {
        auto status = builder.Finalize(data);
        data->op_def.set_name(tfop::RegisteredName(data->op_def.name()));
        return status;
      });
  return {};
}

tf::KernelDef* BuildRenamed(tf::KernelDefBuilder* builder) {
  tf::KernelDef* kernel = Build(builder);
  kernel->set_op(tfop::RegisteredName(kernel->op()));
  return kernel;
}
