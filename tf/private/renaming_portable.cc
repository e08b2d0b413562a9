// Renames portable ops as they are registered. The linker's --wrap leads here.

#include "portable/private/op_info.h"
#include "renaming.h"

using portable::internal::Names;
using portable::internal::OpInfo;

#define REGISTER_OP "_ZN8portable8internal11register_opERKNS0_6OpInfoE"
void Register(const OpInfo& op) asm("__real_" REGISTER_OP);
void RegisterRenamed(const OpInfo& op) asm("__wrap_" REGISTER_OP);

// The copies last as long as the library, which is never unloaded.
void RegisterRenamed(const OpInfo& op) {
  Names* names = new Names(op.names);
  names->op = (new std::string(tfop::NewName(op.names.op)))->c_str();
  Register(*new OpInfo{*names, op.signature, op.defaults, op.create,
                       op.create_from_raw, op.destroy, op.shape,
                       op.partial_shape, op.compute_for, op.declared_name});
}
