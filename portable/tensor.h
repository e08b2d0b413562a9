// Views of an op's tensors. They are cheap to copy, and valid until `compute`
// returns. Elements lie densely, in row-major order.

#ifndef PORTABLE_TENSOR_H_
#define PORTABLE_TENSOR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "portable/errors.h"
#include "portable/private/host.h"
#include "portable/shape.h"

namespace portable {

template <typename Element>
class View {
 public:
  explicit View(const internal::Buffer& buffer)
      : data_(static_cast<Element*>(buffer.data)),
        size_(buffer.size),
        shape_(&buffer.shape) {}

  const Shape& shape() const { return *shape_; }
  int rank() const { return shape_->rank(); }
  // A negative axis counts from the end.
  int64_t dim(int axis) const { return (*shape_)[axis]; }
  int64_t size() const { return size_; }

  Element* data() const { return data_; }
  Element* begin() const { return data_; }
  Element* end() const { return data_ + size_; }

  // By the position among all elements. It is not checked.
  Element& operator[](int64_t position) const { return data_[position]; }

  // By one index for each dimension. They are not checked.
  template <typename... Index>
  Element& operator()(Index... indices) const {
    [[maybe_unused]] const Dim* dim = shape_->begin();
    int64_t position = 0;
    ((position = position * (dim++)->value_or(0) + indices), ...);
    return data_[position];
  }

  // By position, which is checked. It suits an index that comes from data.
  Element& at(int64_t position) const {
    check(0 <= position && position < size_, "The index ", position,
          " is outside ", shape_->name(), ", which has ", size_, " elements.");
    return data_[position];
  }

  // Checks that the tensor is a scalar.
  Element& scalar() const {
    shape_->with_rank(0);
    return *data_;
  }

 private:
  Element* data_;
  int64_t size_;
  const Shape* shape_;
};

namespace internal {

template <typename T>
using InputElement = const std::conditional_t<std::is_same_v<T, std::string>,
                                              std::string_view, T>;

}  // namespace internal

// The elements of an Input<std::string> are std::string_views.
template <typename T>
class Input : public View<internal::InputElement<T>> {
 public:
  using View<internal::InputElement<T>>::View;
};

// It has the shape that the rule gave. The op must write every element.
template <typename T>
class Output : public View<T> {
 public:
  using View<T>::View;
};

// An output whose shape depends on data. The op allocates it once, and not
// inside a parallel_for.
template <typename T>
class DynamicOutput {
 public:
  DynamicOutput(internal::Call& call, int index)
      : call_(&call), index_(index) {}

  Output<T> allocate(const Shape& shape) const {
    return Output<T>(internal::allocate_dynamic_output(*call_, index_, shape));
  }

 private:
  internal::Call* call_;
  int index_;
};

}  // namespace portable

#endif  // PORTABLE_TENSOR_H_
