#include "${name}.h"

namespace ${scope} {

template <typename T>
void Kernel::compute(op::Context& context, op::Input<T> x,
                     op::Output<T> y) const {
  // transform threads and vectorises the loop.
  context.transform(y, Square(), x);
}

PORTABLE_OP(kOp);

}  // namespace ${scope}
