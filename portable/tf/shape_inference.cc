// The shape function that TensorFlow calls. It cannot read attributes or the
// values of inputs, so a rule that needs them gives unknown shapes here. Python
// then asks python/queries.cc.

#include "portable/tf/adapter.h"

namespace portable::internal::tf {
namespace {

using OwnedShape =
    std::unique_ptr<TF_ShapeHandle, Deleter<TF_DeleteShapeHandle>>;
using OwnedDim =
    std::unique_ptr<TF_DimensionHandle, Deleter<TF_DeleteDimensionHandle>>;

Shape input_shape(TF_ShapeInferenceContext* context, int index,
                  TF_Status* status) {
  const OwnedShape handle(TF_NewShapeHandle());
  TF_ShapeInferenceContextGetInput(context, index, handle.get(), status);
  throw_if_failed(status);
  const int64_t rank = TF_ShapeInferenceContextRank(context, handle.get());
  Shape shape = rank < 0 ? Shape::of_unknown_rank() : Shape();
  const OwnedDim dim(TF_NewDimensionHandle());
  for (int64_t axis = 0; axis < rank; ++axis) {
    TF_ShapeInferenceContextDim(context, handle.get(), axis, dim.get());
    const int64_t size = TF_DimensionHandleValue(dim.get());
    shape.append(size < 0 ? unknown : Dim(size));
  }
  return shape;
}

void set_output(TF_ShapeInferenceContext* context, int index,
                const Shape& shape, TF_Status* status) {
  const OwnedShape handle(TF_ShapeInferenceContextScalar(context));
  for (const Dim dim : shape) {
    const OwnedShape more(
        TF_ShapeInferenceContextVectorFromSize(context, dim.value_or(-1)));
    TF_ShapeInferenceContextConcatenateShapes(context, handle.get(), more.get(),
                                              handle.get(), status);
    throw_if_failed(status);
  }
  TF_ShapeInferenceContextSetOutput(context, index, handle.get(), status);
  throw_if_failed(status);
}

// The C API gives no count of the outputs, but refuses an index past the last.
int count_outputs(TF_ShapeInferenceContext* context, TF_Status* status) {
  const OwnedShape scalar(TF_ShapeInferenceContextScalar(context));
  for (int count = 0;; ++count) {
    TF_ShapeInferenceContextSetOutput(context, count, scalar.get(), status);
    if (TF_GetCode(status)) return count;
  }
}

}  // namespace

void infer(const OpInfo& op, TF_ShapeInferenceContext* context,
           TF_Status* status) noexcept {
  Lengths lengths;
  const bool has_lengths =
      op.signature.lengths.size == 0 ||
      complete_lengths(op, TF_ShapeInferenceContextNumInputs(context),
                       count_outputs(context, status), lengths);
  TF_ShapeInferenceContextSetUnknownShape(context, status);
  // The shape that it gives for a variable is that of the handle.
  if (!has_lengths || op.signature.variables()) return;
  try {
    const Layout layout(op, lengths);
    std::vector<KnownInput> inputs;
    for (int i = 0; i < layout.inputs.size(); ++i)
      inputs.push_back({input_shape(context, i, status)});
    const std::vector<Shape> outputs = infer_shapes(layout, nullptr, inputs);
    for (int i = 0; i < layout.outputs.size(); ++i) {
      if (outputs[i].has_rank()) set_output(context, i, outputs[i], status);
    }
  } catch (...) {
    set_to_current_failure(status);
  }
}

}  // namespace portable::internal::tf
