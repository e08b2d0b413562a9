// Sizes and shapes, known and unknown.

#include "portable/shape.h"

#include "portable/tests/expect.h"

namespace portable::tests {
namespace {

Shape named(const char* name, Shape shape) {
  shape.set_name(name);
  return shape;
}

std::string verdict(Maybe maybe) {
  if (!maybe.may_hold()) return "no";
  return (!maybe).may_hold() ? "maybe" : "yes";
}

TEST(ArithmeticCarriesUnknown) {
  EXPECT_TEXT((Dim(7) + 2) * 3 - 1, "26");
  EXPECT_TEXT(Dim(7) / 2, "3");
  EXPECT_TEXT(7 % Dim(4), "3");
  EXPECT_TEXT(min(2, 5), "2");
  EXPECT_TEXT(max(2, 5), "5");
  for (const Dim result : {unknown + 1, 2 * unknown, min(unknown, 1),
                           max(1, unknown), ceil_div(unknown, 2)}) {
    EXPECT_TEXT(result, "?");
  }
  EXPECT_EQ(unknown.value_or(-1), -1);
}

TEST(CeilDivRoundsUpForEachSign) {
  EXPECT_TEXT(ceil_div(6, 2), "3");
  EXPECT_TEXT(ceil_div(7, 2), "4");
  EXPECT_TEXT(ceil_div(-7, 2), "-3");
  EXPECT_TEXT(ceil_div(7, -2), "-3");
  EXPECT_TEXT(ceil_div(-7, -2), "4");
  EXPECT_TEXT(ceil_div(INT64_MAX, 2), "4611686018427387904");
}

TEST(ArithmeticRefusesOverflowAndZero) {
  EXPECT_ERROR(Dim(3) / 0,
               "InvalidArgument: The shape rule divides 3 by zero.");
  EXPECT_ERROR(Dim(3) % 0,
               "InvalidArgument: The shape rule divides 3 by zero.");
  EXPECT_ERROR(Dim(INT64_MAX) * 2,
               "InvalidArgument: The shape rule computes 9223372036854775807 * "
               "2, which is too large.");
  // The result fits, but would read as unknown.
  EXPECT_ERROR(Dim(-INT64_MAX) - 1,
               "InvalidArgument: The shape rule computes -9223372036854775807 "
               "- 1, which is too large.");
}

TEST(ComparisonsHaveThreeAnswers) {
  const Maybe yes = Dim(2) < 3, no = Dim(2) >= 3, maybe = unknown == 3;
  EXPECT_EQ(verdict(yes), "yes");
  EXPECT_EQ(verdict(no), "no");
  EXPECT_EQ(verdict(maybe), "maybe");
  EXPECT_EQ(verdict(maybe && no), "no");
  EXPECT_EQ(verdict(maybe && yes), "maybe");
  EXPECT_EQ(verdict(maybe || yes), "yes");
  EXPECT_EQ(verdict(maybe || no), "maybe");
  EXPECT_ERROR(check(maybe, "Never."), "no error");
  EXPECT_ERROR(check(no, "Too small."), "InvalidArgument: Too small.");
}

TEST(UsingWhatIsUnknownAbandonsTheRule) {
  const char* abandoned = "Internal: The op used the value of an unknown size.";
  EXPECT_ERROR(int64_t{unknown}, abandoned);
  EXPECT_ERROR(bool(unknown > 1), abandoned);
  EXPECT_ERROR(Shape::of_unknown_rank().rank(), abandoned);
}

TEST(AxesCountFromEitherEnd) {
  const Shape x = named("x", {2, 3, 4});
  EXPECT_EQ(text(x.rank(), x[0], x[-1], x.dim(-3)), "3242");
  EXPECT_ERROR(
      x[3],
      "InvalidArgument: x has no dimension 3, as its shape is [2, 3, 4].");
  EXPECT_ERROR(
      x[-4],
      "InvalidArgument: x has no dimension -4, as its shape is [2, 3, 4].");
  EXPECT_TEXT(Shape::of_unknown_rank()[5], "?");
}

TEST(SizeCountsElements) {
  EXPECT_TEXT(Shape().size(), "1");
  EXPECT_TEXT(Shape({2, 3, 4}).size(), "24");
  EXPECT_TEXT(Shape({2, 0}).size(), "0");
  EXPECT_TEXT(Shape({2, unknown}).size(), "?");
  EXPECT_TEXT(Shape::of_unknown_rank().size(), "?");
}

TEST(EditsMakeCopies) {
  const Shape x = named("x", {2, unknown, 4});
  EXPECT_TEXT(x.with_dim(-1, 9), "[2, ?, 9]");
  EXPECT_TEXT(x.without_dim(1), "[2, 4]");
  EXPECT_TEXT(x.with_rank(3), "[2, ?, 4]");
  EXPECT_ERROR(
      x.with_rank(2),
      "InvalidArgument: x must have rank 2, but its shape is [2, ?, 4].");
  const Shape any = Shape::of_unknown_rank();
  EXPECT_TEXT(any.with_rank(2), "[?, ?]");
  EXPECT_TEXT(any.with_dim(0, 1).without_dim(0).append(3), "[...]");
}

TEST(HighRanksOutgrowTheInlineStorage) {
  Shape shape = {1, 2, 3, 4, 5, 6, 7, 8};
  const Shape copy = shape.append(9).append(10);
  EXPECT_TEXT(shape.with_dim(9, 0), "[1, 2, 3, 4, 5, 6, 7, 8, 9, 0]");
  shape = Shape{5};
  EXPECT_TEXT(shape.append(6), "[5, 6]");
  EXPECT_TEXT(copy.without_dim(0), "[2, 3, 4, 5, 6, 7, 8, 9, 10]");
}

TEST(SameMergesWhatIsKnown) {
  const Shape a = named("a", {2, unknown}), b = named("b", {unknown, 3});
  EXPECT_EQ(verdict(a == b), "maybe");
  EXPECT_EQ(verdict(a != Shape({2})), "yes");
  EXPECT_TEXT(same(a, b), "[2, 3]");
  EXPECT_TEXT(same(Shape::of_unknown_rank(), b), "[?, 3]");
  EXPECT_ERROR(same(a, named("c", {4, 3})),
               "InvalidArgument: a and c must have the same shape, but have "
               "[2, ?] and [4, 3].");
}

}  // namespace
}  // namespace portable::tests
