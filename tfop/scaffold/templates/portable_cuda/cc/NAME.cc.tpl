#include "${name}.h"

PORTABLE_OP(${scope}::kBackward);
PORTABLE_OP(${scope}::kForward);
