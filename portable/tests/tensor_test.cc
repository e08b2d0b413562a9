// Views of tensors, and scratch memory.

#include "portable/tensor.h"

#include "portable/context.h"
#include "portable/gpu_context.h"
#include "portable/tests/expect.h"
#include "portable/tests/fake_executor.h"

namespace portable::tests {
namespace {

static_assert(
    std::is_same_v<decltype(std::declval<Input<int>>()[0]), const int&>);
static_assert(std::is_same_v<decltype(std::declval<Input<std::string>>()[0]),
                             const std::string_view&>);
static_assert(std::is_same_v<decltype(std::declval<Output<std::string>>()[0]),
                             std::string&>);

TEST(ElementsLieInRowMajorOrder) {
  int data[24];
  for (int i = 0; i < 24; ++i) data[i] = 100 + i;
  const auto stored = buffer("x", {2, 3, 4}, data);
  const Input<int> x(stored);
  EXPECT_EQ(text(x.rank(), ' ', x.size(), ' ', x.dim(0), ' ', x.dim(-1)),
            "3 24 2 4");
  EXPECT_EQ(x(0, 0, 1), 101);
  EXPECT_EQ(x(0, 1, 0), 104);
  EXPECT_EQ(x(1, 2, 3), 123);
  EXPECT_EQ(x[13], 113);
}

TEST(OutputWritesThrough) {
  int data[4] = {};
  const auto stored = buffer("y", {2, 2}, data);
  const Output<int> y(stored);
  for (int& element : y) element = 1;
  y(1, 0) = 7;
  y.at(3) = 9;
  EXPECT_TEXT(data, "[1, 1, 7, 9]");
}

TEST(AtChecksBothEnds) {
  int data[3] = {4, 5, 6};
  const auto stored = buffer("table", {3}, data);
  const Input<int> table(stored);
  EXPECT_EQ(table.at(0) + table.at(2), 10);
  EXPECT_ERROR(
      table.at(3),
      "InvalidArgument: The index 3 is outside table, which has 3 elements.");
  EXPECT_ERROR(
      table.at(-1),
      "InvalidArgument: The index -1 is outside table, which has 3 elements.");
}

TEST(ScalarNeedsRankZero) {
  int value = 5;
  const auto scalar = buffer("k", {}, &value), list = buffer("k", {1}, &value);
  EXPECT_EQ(Input<int>(scalar).scalar(), 5);
  EXPECT_ERROR(Input<int>(list).scalar(),
               "InvalidArgument: k must have rank 0, but its shape is [1].");
}

TEST(EmptyTensorHasNothingToVisit) {
  const auto stored = buffer("x", {3, 0}, nullptr);
  EXPECT_TEXT(Input<int>(stored), "[]");
}

TEST(ScratchLivesAsLongAsItsScope) {
  FakeExecutor executor;
  {
    const auto scratch = Context(executor).scratch<double>(3);
    for (double& element : scratch) element = 0.5;
    scratch[2] = 4;
    EXPECT_TEXT(scratch, "[0.5, 0.5, 4]");
    EXPECT_EQ(executor.scratch_bytes, 24);
  }
  EXPECT_EQ(executor.scratch_bytes, 0);
}

TEST(ScratchRefusesImpossibleSizes) {
  FakeExecutor executor;
  EXPECT_ERROR(
      Context(executor).scratch<char>(-1),
      "ResourceExhausted: The op cannot have -1 elements of scratch memory.");
  EXPECT_ERROR(Context(executor).scratch<double>(int64_t{1} << 60),
               "ResourceExhausted: The op cannot have 1152921504606846976 "
               "elements of scratch memory.");
}

// A product with sizeof is unsigned, and must narrow with no warning.
constexpr Grid grid_of(int n) { return {n, {8, 8}, n * sizeof(float)}; }
static_assert(grid_of(3).shared_bytes == 12);

}  // namespace
}  // namespace portable::tests
