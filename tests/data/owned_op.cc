// An op for a package that loads its library by itself.

#include "tensorflow/core/framework/op_kernel.h"

using namespace tensorflow;

struct Owned : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    context->set_output(0, context->input(0));
  }
};

REGISTER_OP("Owned").Input("x: float").Output("y: float");
REGISTER_KERNEL_BUILDER(Name("Owned").Device("CPU"), Owned);
