// Portable ops that should square their input, each with one fault for
// check_op to find. test_planted_faults.py has their Python side.

#include "portable/op.h"

namespace op = portable;

namespace {

struct Elementwise {
  static op::Shape shape(const op::Shape& x) { return x; }
};

// No sample can be grown for it, so only a fine split shows its fault.
struct RestartsInEachRange : Elementwise {
  void compute(op::Context& context, op::Input<float> x,
               op::Output<float> y) const {
    op::check(x.size() == 6, "It takes 6 elements.");
    context.parallel_for(x.size(), 1, [&](int64_t begin, int64_t end) {
      const float* next = x.data();
      for (int64_t i = begin; i < end; ++i, ++next) y[i] = *next * *next;
    });
  }
};

// The threads of one call share a temporary.
struct SharesTemporary : Elementwise {
  void compute(op::Context& context, op::Input<float> x,
               op::Output<float> y) const {
    volatile float shared;
    context.parallel_for(x.size(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        shared = x[i];
        y[i] = shared * shared;
      }
    });
  }
};

// Writes elements in pairs, and so one too many if their number is odd.
struct WritesPairs : Elementwise {
  void compute(op::Input<float> x, op::Output<float> copy,
               op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) copy[i] = x[i];
    for (int64_t i = 0; i < x.size(); i += 2) {
      y[i] = x[i] * x[i];
      y[i + 1] = i + 1 < x.size() ? x[i + 1] * x[i + 1] : 0;
    }
  }
};

struct OverrunsScratch : Elementwise {
  void compute(op::Context& context, op::Input<float> x,
               op::Output<float> y) const {
    const auto squares = context.scratch<float>(x.size());
    for (int64_t i = 0; i < x.size(); ++i) squares[i + 1] = x[i] * x[i];
    for (int64_t i = 0; i < x.size(); ++i) y[i] = squares[i + 1];
  }
};

// It multiplies two inputs, and never compares their shapes.
struct TrustsShapes {
  static op::Shape shape(const op::Shape& a, const op::Shape&) { return a; }
  void compute(op::Input<float> a, op::Input<float> b,
               op::Output<float> y) const {
    for (int64_t i = 0; i < a.size(); ++i) y[i] = a[i] * b[i];
  }
};

// Its rule compares only the ranks and the first axes.
struct ComparesOnlyRows : TrustsShapes {
  static op::Shape shape(const op::Shape& a, const op::Shape& b) {
    op::check(a.with_rank(2)[0] == b.with_rank(2)[0], "The rows differ.");
    return a;
  }
};

// This one is sound, as it takes a missing factor for 1.
struct PadsWithOnes : TrustsShapes {
  void compute(op::Input<float> a, op::Input<float> b,
               op::Output<float> y) const {
    for (int64_t i = 0; i < a.size(); ++i) {
      y[i] = a[i] * (i < b.size() ? b[i] : 1);
    }
  }
};

// This one is sound too. Some of its names have a fault in faulty_jax.py.
struct Squares : Elementwise {
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = x[i] * x[i];
  }
};

// Each framework has a library of its own, and so its own copy of this.
float gain = 1;

struct SetsGain : Elementwise {
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = gain = x[i];
  }
};

struct UsesGain : Elementwise {
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = gain * x[i];
  }
};

// It takes a matrix or a vector, and sums in the order of memory.
struct RunningSum : Elementwise {
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = x[i] + (i ? y[i - 1] : 0);
  }
};

// It sums each matrix in the last two axes, so a single matrix is no batch.
struct RunningSumOfMatrices {
  static op::Shape shape(const op::Shape& x) { return x.with_dim(-2, x[-2]); }
  void compute(op::Input<float> x, op::Output<float> y) const {
    for (int64_t i = 0; i < x.size(); ++i)
      y[i] = x[i] + (i % (x.dim(-1) * x.dim(-2)) ? y[i - 1] : 0);
  }
};

struct Mean {
  static op::Shape shape(const op::Shape&) { return {}; }
  void compute(op::Input<float> x, op::Output<float> y) const {
    y[0] = 0;
    for (const float value : x) y[0] += value / x.size();
  }
};

struct SquaresGradient {
  static op::Shape shape(const op::Shape& d_y, const op::Shape& x) {
    return op::same(d_y, x);
  }
  void compute(op::Input<float> d_y, op::Input<float> x,
               op::Output<float> d_x) const {
    for (int64_t i = 0; i < x.size(); ++i) d_x[i] = 2 * x[i] * d_y[0];
  }
};

constexpr auto kMixesRows = op::Op<SquaresGradient>("GradientMixesRows")
                                .inputs("d_y", "x")
                                .outputs("d_x")
                                .batched("d_y", "x", "d_x");

}  // namespace

#define CLAIM(Kernel, name, claim) \
  PORTABLE_OP(op::Op<Kernel>(name).inputs("x").outputs("y").claim)

CLAIM(RunningSum, "NotElementwise", elementwise());
CLAIM(RunningSum, "NotBatched", batched("x", "y"));
CLAIM(RunningSumOfMatrices, "NotBatchedAtEachRank", batched("x", "y"));
CLAIM(Mean, "NotSummed", batched("x").summed("y"));
CLAIM(Squares, "HasFalseGradient", batched("x", "y").gradient(kMixesRows));
PORTABLE_OP(kMixesRows);

#define UNARY(Name) PORTABLE_OP(op::Op<Name>(#Name).inputs("x").outputs("y"))
#define BINARY(Name) \
  PORTABLE_OP(op::Op<Name>(#Name).inputs("a", "b").outputs("y"))
#define SQUARES(name) \
  PORTABLE_OP(op::Op<Squares>(name).inputs("x").outputs("y"))

UNARY(SetsGain);
UNARY(UsesGain);
BINARY(TrustsShapes);
BINARY(ComparesOnlyRows);
BINARY(PadsWithOnes);
SQUARES("Squares");
SQUARES("WrongGradientInJax");
SQUARES("NoGradientInJax");
SQUARES("WrongGradientInTorch");
UNARY(RestartsInEachRange);
UNARY(SharesTemporary);
UNARY(OverrunsScratch);
PORTABLE_OP(
    op::Op<WritesPairs>("WritesPairs").inputs("x").outputs("copy", "y"));

// The attribute chooses its fault.
struct Tally {
  std::string fault;
  int64_t calls = 0, unsaved = 0;
  mutable volatile int64_t reads = 0;

  void save(op::DynamicOutput<int64_t> counts) const {
    const op::Output<int64_t> both = counts.allocate({2});
    both[0] = calls, both[1] = fault == "counts reads" ? reads : 0;
  }
  void restore(op::Input<int64_t> counts) {
    op::check(counts.size() == 2 || fault == "trusts sizes", "It needs two.");
    calls = counts[0];
    if (fault == "counts reads") reads = counts[1];
  }
};
PORTABLE_STATE(op::State<Tally>("Tally").saved("counts").attr("fault",
                                                              &Tally::fault));

struct Count {
  static op::Shape shape(const Tally&) { return {}; }
  static void compute(Tally& tally, op::Output<int64_t> y) {
    y[0] = tally.fault == "forgets a member" ? ++tally.unsaved : ++tally.calls;
  }
};
PORTABLE_OP(op::Op<Count>("TallyCount").inputs("tally").outputs("y"));

struct Peek {
  static op::Shape shape(const Tally&) { return {}; }
  static void compute(const Tally& tally, op::Output<int64_t> y) {
    for (int i = 0; i < 20'000; ++i) tally.reads = tally.reads + 1;
    y[0] = tally.fault == "races" ? tally.reads % 20'000 : 0;
  }
};
PORTABLE_OP(op::Op<Peek>("TallyPeek").inputs("tally").outputs("y"));
