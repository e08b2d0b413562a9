// Views of an op's tensors. They are cheap to copy, and valid until `compute`
// returns. Elements lie densely, in row-major order. A CUDA kernel can take a
// view as an argument, and use what is marked PORTABLE_HOST_DEVICE.

#ifndef PORTABLE_TENSOR_H_
#define PORTABLE_TENSOR_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "portable/devices.h"
#include "portable/errors.h"
#include "portable/private/executor.h"
#include "portable/shape.h"

namespace portable {

template <typename Element>
class View {
 public:
  explicit View(const internal::Buffer& buffer)
      : data_(static_cast<Element*>(buffer.data)), size_(buffer.size) {
    set_shape(buffer.shape);
  }

  const Shape& shape() const { return *shape_; }
  PORTABLE_HOST_DEVICE int rank() const { return rank_; }
  // A negative axis counts from the end.
  PORTABLE_HOST_DEVICE int64_t dim(int axis) const {
    const int at = axis < 0 ? axis + rank_ : axis;
    if (0 <= at && at < rank_ && at < kKeptDims) return dims_[at];
#ifdef __CUDA_ARCH__
    __trap();
    return 0;
#else
    return (*shape_)[axis];
#endif
  }
  PORTABLE_HOST_DEVICE int64_t size() const { return size_; }

  PORTABLE_HOST_DEVICE Element* data() const { return data_; }
  PORTABLE_HOST_DEVICE Element* begin() const { return data_; }
  PORTABLE_HOST_DEVICE Element* end() const { return data_ + size_; }

  // Takes a position among all elements, and does not check it.
  PORTABLE_HOST_DEVICE Element& operator[](int64_t position) const {
    return data_[position];
  }

  // Takes one index for each dimension, and does not check them.
  template <typename... Index>
  PORTABLE_HOST_DEVICE Element& operator()(Index... indices) const {
    int64_t position = 0;
    [[maybe_unused]] int axis = 0;
    ((position =
          position * (axis < kKeptDims ? dims_[axis] : dim(axis)) + indices,
      ++axis),
     ...);
    return data_[position];
  }

  // Takes a position, and checks it. That suits an index that comes from data.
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

 protected:
  template <typename Derived>
  static Derived with_shape(Derived view, const Shape& shape) {
    check(shape.size() == view.size_, view.shape_->name(), " has the shape ",
          *view.shape_, ", so it cannot be viewed as ", shape, ".");
    view.set_shape(shape);
    return view;
  }

 private:
  void set_shape(const Shape& shape) {
    shape_ = &shape, rank_ = shape.rank();
    const Dim* dims = shape.begin();
    for (int axis = 0; axis < kKeptDims; ++axis) {
      dims_[axis] = axis < rank_ ? dims[axis].value_or(0) : 1;
    }
  }

  // The view has its own copy of these, as a GPU cannot read the shape.
  static constexpr int kKeptDims = 8;

  Element* data_;
  int64_t size_;
  const Shape* shape_;
  int rank_;
  int64_t dims_[kKeptDims];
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

  // Views the same elements in another shape, which must outlive the result.
  Input reshaped(const Shape& shape) const {
    return this->with_shape(*this, shape);
  }
  Input reshaped(Shape&&) const = delete;  // Keep the Shape in a variable.
};

// An Output has the shape that the rule gave. The op must write every element.
template <typename T>
class Output : public View<T> {
 public:
  using View<T>::View;

  // Views the same elements in another shape, which must outlive the result.
  Output reshaped(const Shape& shape) const {
    return this->with_shape(*this, shape);
  }
  Output reshaped(Shape&&) const = delete;  // Keep the Shape in a variable.
};

// A Variable is an input that the op updates in place, under its lock.
template <typename T>
class Variable : public Output<T> {
 public:
  using Output<T>::Output;
};

// A DynamicOutput has a shape that depends on data. The op allocates it once,
// and not inside a parallel_for.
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
