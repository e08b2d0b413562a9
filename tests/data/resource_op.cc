// Without NDEBUG, the inline destructor of a resource checks a count that
// TensorFlow, built with NDEBUG, does not keep.

#include "tensorflow/core/framework/op_kernel.h"

#include <cstdio>

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/resource_mgr.h"

namespace {

namespace tf = ::tensorflow;

struct Box : tf::ResourceBase {
  ~Box() override { std::puts("box dropped"); }
  std::string DebugString() const override { return "Box"; }
};

struct MakeBoxOp : tf::OpKernel {
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    tf::ResourceMgr* manager = context->resource_manager();
    OP_REQUIRES_OK(context, manager->Create("boxes", "box", new Box));
    OP_REQUIRES_OK(context, manager->Cleanup("boxes"));
  }
};

REGISTER_OP("MakeBox").SetIsStateful().SetShapeFn(
    tf::shape_inference::NoOutputs);
REGISTER_KERNEL_BUILDER(Name("MakeBox").Device(tf::DEVICE_CPU), MakeBoxOp);

}  // namespace
