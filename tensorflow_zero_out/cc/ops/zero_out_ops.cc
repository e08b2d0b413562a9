#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

// Saved models store these names. Keep them, and give a new attribute a
// default.
REGISTER_OP("ZeroOut")
    .Input("to_zero: T")
    .Output("zeroed: T")
    .Attr("T: {half, bfloat16, float, double, int32, int64} = DT_INT32")
    .Attr("preserve_index: int = 0")
    .SetShapeFn(tensorflow::shape_inference::UnchangedShape);
