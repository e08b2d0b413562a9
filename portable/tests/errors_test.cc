// The text of errors, and the code that each exception becomes.

#include "portable/errors.h"

#include <new>
#include <stdexcept>

#include "portable/dtypes.h"
#include "portable/tests/expect.h"

namespace portable::tests {
namespace {

TEST(MessagesSpellEachKindOfPart) {
  enum class Mode { kFirst, kSecond };
  const int grid[2][2] = {{1, 2}, {3, 4}};
  EXPECT_EQ(text("a", std::string("b"), std::string_view("cd", 1), '!'),
            "abc!");
  EXPECT_TEXT(INT64_MIN, "-9223372036854775808");
  EXPECT_TEXT(UINT64_MAX, "18446744073709551615");
  EXPECT_TEXT(int8_t{65}, "65");
  EXPECT_EQ(text(0.25f, ' ', 1e100, ' ', Half(1.5f)), "0.25 1e+100 1.5");
  EXPECT_TEXT(Mode::kSecond, "1");
  EXPECT_TEXT(grid, "[[1, 2], [3, 4]]");
  EXPECT_EQ(text(Shape(), Shape{2, unknown}, Shape::of_unknown_rank()),
            "[][2, ?][...]");
}

TEST(ZeroByteDoesNotEndAMessage) {
  EXPECT_ERROR(throw NotFound(std::string("a\0b", 3), " is missing."),
               "NotFound: a\\0b is missing.");
}

TEST(CheckThrowsOnlyOnFalse) {
  EXPECT_ERROR(check(true, "Never."), "no error");
  EXPECT_ERROR(check(false, "k is ", 3, "."), "InvalidArgument: k is 3.");
  EXPECT_ERROR(check<OutOfRange>(false, "Far."), "OutOfRange: Far.");
}

TEST(ErrorsHaveTheCanonicalCodes) {
  EXPECT_ERROR(throw Cancelled("x"), "Cancelled: x");
  EXPECT_ERROR(throw Unknown("x"), "Unknown: x");
  EXPECT_ERROR(throw InvalidArgument("x"), "InvalidArgument: x");
  EXPECT_ERROR(throw DeadlineExceeded("x"), "DeadlineExceeded: x");
  EXPECT_ERROR(throw NotFound("x"), "NotFound: x");
  EXPECT_ERROR(throw AlreadyExists("x"), "AlreadyExists: x");
  EXPECT_ERROR(throw PermissionDenied("x"), "PermissionDenied: x");
  EXPECT_ERROR(throw ResourceExhausted("x"), "ResourceExhausted: x");
  EXPECT_ERROR(throw FailedPrecondition("x"), "FailedPrecondition: x");
  EXPECT_ERROR(throw Aborted("x"), "Aborted: x");
  EXPECT_ERROR(throw OutOfRange("x"), "OutOfRange: x");
  EXPECT_ERROR(throw Unimplemented("x"), "Unimplemented: x");
  EXPECT_ERROR(throw Internal("x"), "Internal: x");
  EXPECT_ERROR(throw Unavailable("x"), "Unavailable: x");
  EXPECT_ERROR(throw DataLoss("x"), "DataLoss: x");
  EXPECT_ERROR(throw Unauthenticated("x"), "Unauthenticated: x");
}

TEST(OtherExceptionsGetTheNearestCode) {
  EXPECT_ERROR(throw std::bad_alloc(),
               "ResourceExhausted: The op ran out of memory.");
  EXPECT_ERROR(throw std::invalid_argument("x"), "InvalidArgument: x");
  EXPECT_ERROR(throw std::out_of_range("x"), "OutOfRange: x");
  EXPECT_ERROR(throw std::runtime_error("x"), "Internal: x");
  EXPECT_ERROR(throw 7,
               "Unknown: The op threw something that is no std::exception.");
}

}  // namespace
}  // namespace portable::tests
