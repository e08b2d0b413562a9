// Renames portable ops as they are registered. tfop.load compiles this with the
// runtime, in which a macro gives register_op another name.

#include "portable/private/op_info.h"
#include "portable/private/system.h"
#include "renaming.h"

#undef register_op

namespace portable::internal {

// The copies last as long as the library, which is never unloaded.
void register_op(const OpInfo& op) noexcept {
  Names* names = new Names(op.names);
  FILE* file = open_to_read(own_path() + ".names");
  names->op = (new std::string(tfop::NewName(op.names.op, file)))->c_str();
  register_op_as_named(*new OpInfo{*names, op.signature, op.defaults, op.create,
                                   op.create_from_raw, op.destroy, op.shape,
                                   op.partial_shape, op.compute_for,
                                   op.declared_name});
}

}  // namespace portable::internal
