// Shapes. One shape rule serves a running op, where every size is known, and a
// graph that is being built, where sizes and ranks may not be.
//
// Arithmetic carries "unknown" along. A rule that needs what is not known, as
// for an `if`, is abandoned, and its results stay unknown until the op runs.

#ifndef PORTABLE_SHAPE_H_
#define PORTABLE_SHAPE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "portable/errors.h"

namespace portable {
namespace internal {

// Abandons a shape rule. It is no std::exception, so that a rule's own
// handlers let it pass.
struct NotKnownYet {};

[[noreturn]] void not_known_yet();

// TensorFlow's shapes hold no more dimensions.
inline constexpr int kMaxRank = 253;

// These numbers stand for the sizes of private/formulas.h. They lie far from
// any size, and from the extremes that an author may use for "no limit".
inline constexpr int64_t kFirstFormula = -0x5A5A5A5A00000000;
inline constexpr int64_t kFormulas = 1 << 20;

}  // namespace internal

// A comparison of sizes is true, false or not known yet.
class Maybe {
 public:
  constexpr Maybe(bool may_hold, bool may_fail)
      : may_hold_(may_hold), may_fail_(may_fail) {}

  constexpr bool may_hold() const { return may_hold_; }

  explicit operator bool() const {
    if (may_hold_ && may_fail_) internal::not_known_yet();
    return may_hold_;
  }

  constexpr Maybe operator!() const { return {may_fail_, may_hold_}; }
  friend constexpr Maybe operator&&(Maybe a, Maybe b) {
    return {a.may_hold_ && b.may_hold_, a.may_fail_ || b.may_fail_};
  }
  friend constexpr Maybe operator||(Maybe a, Maybe b) { return !(!a && !b); }

 private:
  bool may_hold_, may_fail_;
};

// Throws only if the condition is known to be false.
template <typename E = InvalidArgument, typename... Parts>
void check(Maybe condition, const Parts&... message) {
  check<E>(condition.may_hold(), message...);
}

// A Dim is the size of one dimension. By default, it is unknown.
class Dim {
 public:
  constexpr Dim() = default;
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  constexpr Dim(T value) : value_(static_cast<int64_t>(value)) {}

  constexpr bool known() const {
    return value_ != INT64_MIN &&
           (value_ < internal::kFirstFormula ||
            value_ >= internal::kFirstFormula + internal::kFormulas);
  }
  constexpr int64_t value_or(int64_t otherwise) const {
    return known() ? value_ : otherwise;
  }

  operator int64_t() const {
    if (!known()) internal::not_known_yet();
    return value_;
  }

 private:
  int64_t value_ = INT64_MIN;
};

inline constexpr Dim unknown;

namespace internal {

// Fails on overflow and on division by zero.
Dim calculate(Dim a, char operation, Dim b);

template <typename T>
constexpr bool kIsSize = std::is_same_v<T, Dim> || std::is_integral_v<T>;

// Templates match exactly, so they win over the built-in operators.
template <typename A, typename B, typename Result>
using IfDims = std::enable_if_t<kIsSize<A> && kIsSize<B> &&
                                    (std::is_class_v<A> || std::is_class_v<B>),
                                Result>;

}  // namespace internal

#define PORTABLE_ARITHMETIC(symbol)                         \
  template <typename A, typename B>                         \
  internal::IfDims<A, B, Dim> operator symbol(A a, B b) {   \
    return internal::calculate(Dim(a), #symbol[0], Dim(b)); \
  }
#define PORTABLE_COMPARISON(symbol)                              \
  template <typename A, typename B>                              \
  internal::IfDims<A, B, Maybe> operator symbol(A a, B b) {      \
    if (!Dim(a).known() || !Dim(b).known()) return {true, true}; \
    const bool holds = int64_t(a) symbol int64_t(b);             \
    return {holds, !holds};                                      \
  }
// clang-format off
PORTABLE_ARITHMETIC(+) PORTABLE_ARITHMETIC(-) PORTABLE_ARITHMETIC(*)
PORTABLE_ARITHMETIC(/) PORTABLE_ARITHMETIC(%)
PORTABLE_COMPARISON(==) PORTABLE_COMPARISON(<) PORTABLE_COMPARISON(<=)
PORTABLE_COMPARISON(!=) PORTABLE_COMPARISON(>) PORTABLE_COMPARISON(>=)
#undef PORTABLE_ARITHMETIC
#undef PORTABLE_COMPARISON
    // clang-format on

    Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);
// Divides, and rounds up.
Dim ceil_div(Dim a, Dim b);

class Shape {
 public:
  // Makes the shape of a scalar.
  Shape() {}
  Shape(std::initializer_list<Dim> dims);
  static Shape of_unknown_rank();

  Shape(const Shape& other) { *this = other; }
  Shape& operator=(const Shape& other);
  ~Shape() { delete[] many_; }

  bool has_rank() const { return rank_ >= 0; }
  int rank() const {
    if (!has_rank()) internal::not_known_yet();
    return rank_;
  }

  // A negative axis counts from the end.
  Dim operator[](int axis) const {
    return has_rank() ? begin()[position(axis)] : unknown;
  }
  Dim dim(int axis) const { return (*this)[axis]; }
  const Dim* begin() const { return many_ ? many_ : few_; }
  const Dim* end() const { return begin() + rank(); }

  // Returns the number of elements.
  Dim size() const;

  // Checks the rank. The result has it, even if this shape's is unknown.
  Shape with_rank(int rank) const;
  // Returns a copy, in which one dimension has another size.
  Shape with_dim(int axis, Dim size) const;
  // Returns a copy that lacks one dimension.
  Shape without_dim(int axis) const;
  // Adds a dimension at the end.
  Shape& append(Dim size);

  // Errors call the shape by this name, which is its input's if it has one.
  const char* name() const { return name_; }
  void set_name(const char* name) { name_ = name; }

 private:
  static constexpr int kFew = 8;

  int position(int axis) const;

  int rank_ = 0;
  const char* name_ = "a tensor";
  Dim few_[kFew];
  Dim* many_ = nullptr;
};

Maybe operator==(const Shape& a, const Shape& b);
inline Maybe operator!=(const Shape& a, const Shape& b) { return !(a == b); }

// Checks that two shapes are equal, and returns all that is known of them.
Shape same(const Shape& a, const Shape& b);

// Returns the shape of a + b in NumPy, and checks that there is one.
Shape broadcast(const Shape& a, const Shape& b);
template <typename... More>
Shape broadcast(const Shape& a, const Shape& b, const More&... more) {
  return broadcast(broadcast(a, b), more...);
}

namespace internal {

// Checks that repeating `in` along its axes of size 1 gives `out`.
void check_broadcasts(const Shape& in, const Shape& out);

}  // namespace internal

// A shape rule returns Shapes for outputs that differ in shape.
template <size_t kOutputs>
using Shapes = std::array<Shape, kOutputs>;

}  // namespace portable

#endif  // PORTABLE_SHAPE_H_
