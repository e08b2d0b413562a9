// Small ops, each with one fault for check_op to
// find. test_planted_faults.py has their Python side.

#include "tensorflow/core/framework/op_kernel.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/util/work_sharder.h"

namespace {

namespace tf = ::tensorflow;
using tf::shape_inference::InferenceContext;
using tf::shape_inference::UnchangedShape;

struct Call {
  tf::OpKernelContext* context;
  float* x;
  float* y;
  int64_t size;
};

template <void (*kRun)(Call), bool kInPlace = false>
class Kernel : public tf::OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor& x = context->input(0);
    tf::Tensor* y = nullptr;
    OP_REQUIRES_OK(context, kInPlace
                                ? context->forward_input_or_allocate_output(
                                      {0}, 0, x.shape(), &y)
                                : context->allocate_output(0, x.shape(), &y));
    kRun({context, static_cast<float*>(x.data()),
          static_cast<float*>(y->data()), x.NumElements()});
  }
};

void Square(Call c) {
  for (int64_t i = 0; i < c.size; ++i) c.y[i] = c.x[i] * c.x[i];
}

void WrongLastValue(Call c) {
  Square(c);
  if (c.size) c.y[c.size - 1] *= 1.001f;
}

void Reverse(Call c) {
  for (int64_t i = 0; i < c.size; ++i) c.y[i] = c.x[c.size - 1 - i];
}

void OverwriteInput(Call c) {
  Square(c);
  if (c.size) c.x[0] = 0;
}

void SkipNegatives(Call c) {
  for (int64_t i = 0; i < c.size; ++i) {
    if (c.x[i] > 0) c.y[i] = c.x[i];
  }
}

void AddToOutput(Call c) {
  for (int64_t i = 0; i < c.size; ++i) c.y[i] += c.x[i];
}

void Drift(Call c) {
  static std::atomic<int> calls = 0;
  Square(c);
  if (c.size) c.y[0] += ++calls;
}

void ShareScratch(Call c) {
  static volatile float scratch[1 << 17];
  for (int64_t i = 0; i < c.size; ++i) scratch[i] = c.x[i];
  for (int64_t i = 0; i < c.size; ++i) c.y[i] = scratch[i] * scratch[i];
}

// Each shard reads from the start of the input.
void ForgetShardOffset(Call c) {
  const auto* pool = c.context->device()->tensorflow_cpu_worker_threads();
  tf::Shard(pool->num_threads, pool->workers, c.size, 1,
            [&](int64_t begin, int64_t end) {
              Square({c.context, c.x, c.y + begin, end - begin});
            });
}

// Short tensors take a plain loop, and long ones lose what fills no vector.
void DropVectorTail(Call c) {
  std::fill_n(c.y, c.size, 0);
  Square({c.context, c.x, c.y, c.size < 16 ? c.size : c.size / 16 * 16});
}

void StopAt4096(Call c) {
  Square({c.context, c.x, c.y, std::min<int64_t>(c.size, 4096)});
}

// Touches the element at kIndex, which counts from the end unless negative.
template <float* Call::* kTensor, int kIndex, bool kWrites>
void Stray(Call c) {
  Square(c);
  if (!c.size) return;
  volatile float* element = c.*kTensor + (kIndex < 0 ? 0 : c.size) + kIndex;
  if (kWrites) {
    *element = 0;
  } else {
    [[maybe_unused]] const float unused = *element;
  }
}

// It takes only 6 elements, so no guard page can lie right after them.
void AddNeighbour(Call c) {
  OP_REQUIRES(c.context, c.size == 6, absl::InvalidArgumentError("Not 6"));
  for (int64_t i = 0; i < c.size; ++i) c.y[i] = c.x[i] + c.x[i + 1];
}

void RunAway(Call c) {
  for (volatile float* y = c.y;; ++y) *y = 0;
}

// Sound: an aligned vector that holds an element cannot cross into another
// page.
void LoadWholeVectors(Call c) {
  for (int64_t at = 0; at < c.size; at += 16) {
    volatile float lanes[16];
    for (int i = 0; i < 16; ++i) lanes[i] = c.x[at + i];
    for (int i = 0; i < 16 && at + i < c.size; ++i) {
      c.y[at + i] = lanes[i] * lanes[i];
    }
  }
}

void DriftAndSkipLast(Call c) {
  Drift({c.context, c.x, c.y, std::max<int64_t>(c.size - 1, 0)});
}

void DivideBySize(Call c) {
  volatile int64_t size = c.size;
  if (100 / size >= 0) Square(c);
}

void RefuseEmpty(Call c) {
  OP_REQUIRES(c.context, c.size > 0, absl::InvalidArgumentError("It is empty"));
  Square(c);
}

void DifferOnSecondDevice(Call c) {
  Square(c);
  if (c.size && c.context->device()->name().back() == '1') c.y[0] += 1;
}

// Only this process knows the factor, so a SavedModel loses it.
float factor = 1;
void SetFactor(Call c) {
  factor = c.x[0];
  Square(c);
}
void Scale(Call c) {
  for (int64_t i = 0; i < c.size; ++i) c.y[i] = factor * c.x[i];
}

void Crash(Call) { *static_cast<volatile int*>(nullptr) = 0; }
void Abort(Call) { LOG(FATAL) << "the table is missing"; }
void Hang(Call) { pause(); }

#define DEFINE(name, types) \
  REGISTER_OP(name).Input("x: T").Output("y: T").Attr("T: {" types "}")
#define IMPLEMENT(name, ...)                                                   \
  REGISTER_KERNEL_BUILDER(Name(name).Device("CPU").TypeConstraint<float>("T"), \
                          Kernel<__VA_ARGS__>)
#define FLOAT_OP(name, ...)                         \
  DEFINE(name, "float").SetShapeFn(UnchangedShape); \
  IMPLEMENT(name, __VA_ARGS__)

FLOAT_OP("Sound", Square);
FLOAT_OP("WrongValue", WrongLastValue);
FLOAT_OP("ReverseInPlace", Reverse, true);
FLOAT_OP("OverwritesInput", OverwriteInput);
FLOAT_OP("SkipsNegatives", SkipNegatives);
FLOAT_OP("AddsToOutput", AddToOutput);
FLOAT_OP("Drifts", Drift);
FLOAT_OP("SharesScratch", ShareScratch);
FLOAT_OP("ForgetsShardOffset", ForgetShardOffset);
FLOAT_OP("DropsVectorTail", DropVectorTail);
FLOAT_OP("StopsEarly", StopAt4096);
FLOAT_OP("ReadsAfterInput", Stray<&Call::x, 0, false>);
FLOAT_OP("ReadsBeforeInput", Stray<&Call::x, -1, false>);
FLOAT_OP("WritesAfterInput", Stray<&Call::x, 0, true>);
FLOAT_OP("WritesBeforeInput", Stray<&Call::x, -1, true>);
FLOAT_OP("ReadsAfterOutput", Stray<&Call::y, 0, false>);
FLOAT_OP("ReadsBeforeOutput", Stray<&Call::y, -1, false>);
FLOAT_OP("WritesAfterOutput", Stray<&Call::y, 0, true>);
FLOAT_OP("WritesBeforeOutput", Stray<&Call::y, -1, true>);
FLOAT_OP("AddsNeighbour", AddNeighbour);
FLOAT_OP("RunsAway", RunAway);
FLOAT_OP("LoadsWholeVectors", LoadWholeVectors);
FLOAT_OP("DividesBySize", DivideBySize);
FLOAT_OP("RefusesEmpty", RefuseEmpty);
FLOAT_OP("DiffersByDevice", DifferOnSecondDevice);
FLOAT_OP("SetsFactor", SetFactor);
FLOAT_OP("UsesFactor", Scale);
FLOAT_OP("Crashes", Crash);
FLOAT_OP("Aborts", Abort);
FLOAT_OP("Hangs", Hang);

// Their faults are in Python.
FLOAT_OP("WrongGradient", Square);
FLOAT_OP("IgnoresIncomingGradient", Square);
FLOAT_OP("WrongSecondGradient", Square);
FLOAT_OP("NoSecondGradient", Square);
FLOAT_OP("NoGradient", Square);
FLOAT_OP("WrongBatchingRule", Square);

DEFINE("MeantToDrift", "float").SetIsStateful().SetShapeFn(UnchangedShape);
IMPLEMENT("MeantToDrift", Drift);

DEFINE("DriftsAndSkipsLast", "float")
    .SetIsStateful()
    .SetShapeFn(UnchangedShape);
IMPLEMENT("DriftsAndSkipsLast", DriftAndSkipLast);

DEFINE("LacksDouble", "float, double").SetShapeFn(UnchangedShape);
IMPLEMENT("LacksDouble", Square);

DEFINE("WrongShape", "float").SetShapeFn(tf::shape_inference::ScalarShape);
IMPLEMENT("WrongShape", Square);

// Right for a known size, but an unknown one reads as -1.
DEFINE("WrongUnknownShape", "float").SetShapeFn([](InferenceContext* c) {
  const int64_t rows = std::abs(c->Value(c->Dim(c->input(0), 0)));
  c->set_output(0, c->Matrix(rows, c->Dim(c->input(0), 1)));
  return absl::OkStatus();
});
IMPLEMENT("WrongUnknownShape", Square);

}  // namespace
