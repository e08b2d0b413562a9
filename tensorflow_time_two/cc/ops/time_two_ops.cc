#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

REGISTER_OP("TimeTwo")
    .Input("in: T")
    .Output("out: T")
    .Attr("T: {half, bfloat16, float, double, int32, int64}")
    .SetShapeFn(tensorflow::shape_inference::UnchangedShape);
