#include "portable/shape.h"

#include <algorithm>
#include <utility>

#include "portable/lists.h"
#include "portable/private/formulas.h"
#include "portable/sizes.h"

namespace portable {
namespace internal {

void not_known_yet() { throw NotKnownYet(); }

Dim calculate(Dim first, char operation, Dim second) {
  if (!first.known() || !second.known()) {
    return Formulas::result_of({first, operation, second});
  }
  const int64_t a = first, b = second;
  int64_t result = 0;
  bool overflows = false;
  if (operation == '+') {
    overflows = __builtin_add_overflow(a, b, &result);
  } else if (operation == '-') {
    overflows = __builtin_sub_overflow(a, b, &result);
  } else if (operation == '*') {
    overflows = __builtin_mul_overflow(a, b, &result);
  } else {
    check(b != 0, "The shape rule divides ", a, " by zero.");
    result = operation == '/' ? a / b : a % b;
  }
  check(!overflows && Dim(result).known(), "The shape rule computes ", a, ' ',
        operation, ' ', b, ", which is too large.");
  return result;
}

void append_value(std::string& text, const Dim& value) {
  value.known() ? append(text, int64_t{value}) : append(text, '?');
}

void append_value(std::string& text, const Shape& value) {
  if (!value.has_rank()) return append(text, "[...]");
  const struct {
    const Dim* begin() const { return shape.begin(); }
    const Dim* end() const { return shape.end(); }
    const Shape& shape;
  } dims{value};
  append(text, dims);
}

}  // namespace internal

Dim min(Dim a, Dim b) {
  if (a.known() && b.known()) return std::min<int64_t>(a, b);
  return internal::Formulas::result_of({a, '<', b});
}

Dim max(Dim a, Dim b) {
  if (a.known() && b.known()) return std::max<int64_t>(a, b);
  return internal::Formulas::result_of({a, '>', b});
}

Dim ceil_div(Dim a, Dim b) {
  if (!a.known() || !b.known())
    return internal::Formulas::result_of({a, '^', b});
  const Dim quotient = a / b;
  const bool was_rounded_down = bool(a % b != 0) && bool(a < 0) == bool(b < 0);
  return quotient + int{was_rounded_down};
}

Shape::Shape(std::initializer_list<Dim> dims) {
  for (const Dim dim : dims) append(dim);
}

Shape Shape::of_unknown_rank() {
  Shape shape;
  shape.rank_ = -1;
  return shape;
}

Shape& Shape::operator=(const Shape& other) {
  if (this == &other) return *this;
  Dim* many = other.many_ ? new Dim[other.rank_] : nullptr;
  if (many) {
    std::copy_n(other.many_, other.rank_, many);
  } else {
    std::copy_n(other.few_, kFew, few_);  // A fixed count needs no call.
  }
  delete[] std::exchange(many_, many);
  rank_ = other.rank_;
  name_ = other.name_;
  return *this;
}

Shape& Shape::append(Dim size) {
  if (!has_rank()) return *this;
  if (rank_ >= kFew) {
    Dim* many = new Dim[rank_ + 1];
    std::copy(begin(), end(), many);
    delete[] std::exchange(many_, many);
  }
  (many_ ? many_ : few_)[rank_++] = size;
  return *this;
}

int Shape::position(int axis) const {
  check(-rank_ <= axis && axis < rank_, name_, " has no dimension ", axis,
        ", as its shape is ", *this, ".");
  return axis < 0 ? axis + rank_ : axis;
}

Dim Shape::size() const {
  if (!has_rank()) return unknown;
  // Each call of an op asks this several times.
  Dim product = 1;
  for (const Dim dim : *this) {
    int64_t next;
    const bool fits =
        product.known() && dim.known() &&
        !__builtin_mul_overflow(int64_t{product}, int64_t{dim}, &next);
    // The product of Dims carries what is unknown, or throws the error.
    product = fits ? Dim(next) : product * dim;
  }
  return product;
}

Shape Shape::with_rank(int rank) const {
  check(!has_rank() || rank_ == rank, name_, " must have rank ", rank,
        ", but its shape is ", *this, ".");
  if (has_rank()) return *this;
  Shape result;
  result.name_ = name_;
  for (int axis = 0; axis < rank; ++axis) result.append(unknown);
  return result;
}

Shape Shape::with_dim(int axis, Dim size) const {
  Shape result = *this;
  if (has_rank()) (many_ ? result.many_ : result.few_)[position(axis)] = size;
  return result;
}

Shape Shape::without_dim(int axis) const {
  if (!has_rank()) return *this;
  Shape result;
  const Dim* dropped = begin() + position(axis);
  for (const Dim& dim : *this) {
    if (&dim != dropped) result.append(dim);
  }
  return result;
}

Maybe operator==(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return {true, true};
  if (a.rank() != b.rank()) return {false, true};
  Maybe equal(true, false);
  const Dim* other = b.begin();
  for (const Dim dim : a) equal = equal && dim == *other++;
  return equal;
}

Shape same(const Shape& a, const Shape& b) {
  check(a == b, a.name(), " and ", b.name(),
        " must have the same shape, but have ", a, " and ", b, ".");
  if (!a.has_rank() || !b.has_rank()) return a.has_rank() ? a : b;
  Shape result;
  result.set_name(a.name());
  for (int axis = 0; axis < a.rank(); ++axis) {
    const bool b_is_unknown = internal::raw(b[axis]) == internal::raw(unknown);
    result.append(a[axis].known() || b_is_unknown ? a[axis] : b[axis]);
  }
  return result;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::of_unknown_rank();
  Shape result;
  result.set_name("the inputs before it");
  for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
    const Dim x = axis < -a.rank() ? Dim(1) : a.end()[axis];
    const Dim y = axis < -b.rank() ? Dim(1) : b.end()[axis];
    check(x == y || x == 1 || y == 1, b.name(), " has the shape ", b,
          ", which does not broadcast with ", a, ", that of ", a.name(), ".");
    // An unknown size is 1 or the other size, so only a 1 leaves it open.
    if (!x.known() && !y.known()) {
      result.append(internal::Formulas::result_of({x, 'b', y}));
    } else {
      result.append(x.value_or(1) != 1 ? x : y.value_or(0) == 1 ? x : y);
    }
  }
  return result;
}

Shape same(const ShapeList& shapes) {
  Shape result = shapes[0];
  for (const Shape& shape : shapes) result = same(result, shape);
  return result;
}

Shape broadcast(const ShapeList& shapes) {
  Shape result = shapes[0];
  for (int i = 1; i < shapes.size(); ++i) result = broadcast(result, shapes[i]);
  return result;
}

Dim Sizes::operator[](int64_t position) const {
  check(Dim(position) >= 0 && position < shape().size(), "The index ", position,
        " is outside ", shape().name(), ", whose shape is ", shape(), ".");
  return input_->values ? input_->values[position] : unknown;
}

Dim Sizes::scalar() const {
  shape().with_rank(0);
  return (*this)[0];
}

Shape Sizes::as_shape() const {
  const Dim rank = shape().with_rank(1)[0];
  if (!rank.known()) return Shape::of_unknown_rank();
  check(rank <= internal::kMaxRank, shape().name(), " has ", rank,
        " sizes, but a shape has at most ", internal::kMaxRank, ".");
  Shape result;
  result.set_name(shape().name());
  for (int axis = 0; axis < int64_t{rank}; ++axis) result.append((*this)[axis]);
  return result;
}

}  // namespace portable
