// Renames portable ops as they are registered. Only the sources that tfop.load
// compiles call this.

#include "portable/private/registry.h"
#include "portable/private/system.h"
#include "renaming.h"

namespace portable::internal {

// The name lasts as long as the library, which is never unloaded.
void register_renamed_op(const OpInfo& op) noexcept {
  Names names = op.names;
  FILE* file = open_to_read(own_path() + ".names");
  names.op = (new std::string(tfop::NewName(op.names.op, file)))->c_str();
  register_op(with_names(op, names));
}

}  // namespace portable::internal
