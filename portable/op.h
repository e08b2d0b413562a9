// Portable ops: the one header that an op includes. It knows no framework, and
// an adapter connects the op to one. docs/reference/portable.md describes it.
//
//   struct Scale {
//     float factor = 2;
//
//     static op::Shape shape(const op::Shape& x) { return x; }
//
//     template <typename T>
//     void compute(op::Context& context, op::Input<T> x, op::Output<T> y) const
//     {
//       context.transform(y, [&](T value) { return value * factor; }, x);
//     }
//   };
//
//   PORTABLE_OP(op::Op<Scale>("Scale")
//                   .types<float, double>()
//                   .inputs("x")
//                   .outputs("y")
//                   .attr("factor", &Scale::factor));

#ifndef PORTABLE_OP_H_
#define PORTABLE_OP_H_

#if __cplusplus < 201703L
#error "A portable op needs C++17. Remove the older -std flag."
#endif

// A native op's flags define these.
#if defined(TF_MAJOR_VERSION) && defined(EIGEN_MAX_ALIGN_BYTES)
#error \
    "portable/op.h is for a portable op. Set abi = 'portable' in custom_op, and keep @local_config_tf out of its deps."
#endif

// IWYU pragma: begin_exports
#include "portable/context.h"
#include "portable/declaration.h"
#include "portable/devices.h"
#include "portable/dtypes.h"
#include "portable/errors.h"
#include "portable/gpu_context.h"
#include "portable/lists.h"
#include "portable/optional.h"
#include "portable/private/registration.h"
#include "portable/private/state_binding.h"
#include "portable/raw_options.h"
#include "portable/shape.h"
#include "portable/sizes.h"
#include "portable/tensor.h"
#include "portable/vectorised.h"
// IWYU pragma: end_exports

#endif  // PORTABLE_OP_H_
