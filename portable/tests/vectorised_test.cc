// transform and vectorised. BUILD runs this at each vector width.

#include "portable/vectorised.h"

#include <cstdlib>

#include "portable/context.h"
#include "portable/dtypes.h"
#include "portable/tests/expect.h"
#include "portable/tests/fake_executor.h"

namespace portable::tests {
namespace {

int widest_vector() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl")) return 64;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return 32;
#endif
  return 16;
}

TEST(BodyRunsOnceAtTheWidestAllowedWidth) {
  const char* setting = std::getenv("PORTABLE_VECTOR_BYTES");
  const int limit = setting ? std::atoi(setting) : 64;
  int bytes = 0, calls = 0;
  vectorised([&](auto width) { bytes += decltype(width)::value; });
  vectorised([&] { ++calls; });
  EXPECT_EQ(bytes, limit < widest_vector() ? limit : widest_vector());
  EXPECT_EQ(calls, 1);
}

TEST(TransformWritesEachElementAndNoMore) {
  // The sizes lie around one block, and then suffice for threads and
  // prefetching.
  for (const int size : {0, 1, 15, 16, 17, 33, 600'001}) {
    FakeExecutor executor(3, FakeExecutor::Pool::kOnAThread);
    std::vector<int> a(size + 1), b(size + 1, -1);
    for (int i = 0; i < size; ++i) a[i] = i, b[i] = 7;
    const auto x = buffer("x", {size}, a.data()),
               y = buffer("y", {size}, b.data());
    // It works in place, so that a second visit shows too.
    Context(executor).transform(
        Output<int>(y), [](int p, int q) { return 3 * p - q; }, Input<int>(x),
        Input<int>(y));
    int wrong = 0;
    for (int i = 0; i < size; ++i) wrong += b[i] != 3 * i - 7;
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(b[size], -1);
    EXPECT_EQ(executor.scheduled, size > 1000 ? 2 : 0);
  }
}

TEST(TransformRoundsToTheOutputsType) {
  FakeExecutor executor;
  float from[37];
  Half to[37];
  for (int i = 0; i < 37; ++i) from[i] = 2047 + i;
  const auto x = buffer("x", {37}, from), y = buffer("y", {37}, to);
  Context(executor).transform(
      Output<Half>(y), [](float value) { return value + 1; }, Input<float>(x));
  // Halves here are 2 apart, and a tie goes to a multiple of 4.
  for (int i = 0; i < 37; ++i) {
    EXPECT_EQ(to[i], 2048 + (i % 2 ? (i + 2) / 4 * 4 : i));
  }
}

#if defined(__x86_64__)
TEST(TransformFusesNoOperations) {
  FakeExecutor executor;
  static float values[33];
  for (float& value : values) value = 1 + 0x1p-12f;
  const auto x = buffer("x", {33}, values);
  Context(executor).transform(
      Output<float>(x), [](float value) { return value * value - 1; },
      Input<float>(x));
  // A fused multiply-add would keep another 0x1p-24.
  for (const float value : values) EXPECT_EQ(value, 0x1p-11f);

  // A 16-bit tensor gets wider vectors, where fusing is at hand.
  static BFloat16 ones[33];
  for (int i = 0; i < 33; ++i) ones[i] = 1, values[i] = 1 + 0x1p-12f;
  Context(executor).transform(
      Output<float>(x),
      [](float value, float one) { return value * value - one; },
      Input<float>(x), Input<BFloat16>(buffer("ones", {33}, ones)));
  for (const float value : values) EXPECT_EQ(value, 0x1p-11f);
}

// Frameworks have their threads flush subnormal floats to zero.
TEST(EachHalfSurvivesAVectorisedRoundTrip) {
  const unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(mode | 0x8040);
  std::vector<uint16_t> from(1 << 16), to(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) from[bits] = bits;
  FakeExecutor executor;
  volatile float one = 1;
  Context(executor).transform(
      Output<Half>(buffer("y", {1 << 16}, to.data())),
      [factor = one](Half value) { return value * factor; },
      Input<Half>(buffer("x", {1 << 16}, from.data())));
  __builtin_ia32_ldmxcsr(mode);
  int wrong = 0;
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const bool is_nan = (bits & 0x7FFF) > 0x7C00;
    wrong += is_nan ? (to[bits] & 0x7FFF) != 0x7E00 : to[bits] != bits;
  }
  EXPECT_EQ(wrong, 0);
}
#endif

TEST(TransformBroadcastsRowsAndColumns) {
  for (const int columns : {3, 300, 2500}) {
    const int rows = 300'000 / columns;
    FakeExecutor executor(3, FakeExecutor::Pool::kOnAThread);
    std::vector<int> row(columns), sums(rows * columns);
    std::vector<int64_t> column(rows);
    for (int i = 0; i < columns; ++i) row[i] = i;
    for (int i = 0; i < rows; ++i) column[i] = i * columns;
    const auto a = buffer("a", {columns}, row.data()),
               b = buffer("b", {rows, 1}, column.data()),
               y = buffer("y", {rows, columns}, sums.data());
    Context(executor).transform(
        Output<int>(y), [](int p, int64_t q) { return p + q; }, Input<int>(a),
        Input<int64_t>(b));
    int wrong = 0;
    for (int i = 0; i < rows * columns; ++i) wrong += sums[i] != i;
    EXPECT_EQ(wrong, 0);
  }
}

TEST(TransformRefusesAnotherSize) {
  FakeExecutor executor;
  int values[6] = {};
  const auto x = buffer("x", {5}, values), y = buffer("y", {2, 3}, values);
  const auto copy = [](int value) { return value; };
  EXPECT_ERROR(Context(executor).transform(Output<int>(y), copy, Input<int>(x)),
               "InvalidArgument: x has the shape [5], but y has [2, 3].");
}

TEST(TransformPairsAnotherShapeOnlyIfTold) {
  FakeExecutor executor;
  int from[6] = {1, 2, 3, 4, 5, 6}, to[6] = {};
  const auto x = buffer("x", {3, 2}, from), y = buffer("y", {2, 3}, to);
  const auto copy = [](int value) { return value; };
  const Input<int> in(x);
  EXPECT_ERROR(Context(executor).transform(Output<int>(y), copy, in),
               "InvalidArgument: x has the shape [3, 2], but y has [2, 3]. If "
               "the op is meant to pair their elements in order, it must call "
               "reshaped().");
  Context(executor).transform(Output<int>(y), copy, in.reshaped(y.shape));
  EXPECT_EQ(to[5], 6);
  EXPECT_EQ(in.reshaped(y.shape)(1, 0), 4);
  EXPECT_EQ(Output<int>(y).reshaped(x.shape)(1, 0), 3);
  const Shape other = {4};
  EXPECT_ERROR(in.reshaped(other),
               "InvalidArgument: x has the shape [3, 2], so it cannot be "
               "viewed as [4].");
}

}  // namespace
}  // namespace portable::tests
