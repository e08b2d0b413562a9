// Lists of tensors, whose length the caller chooses. A list has at least one
// item. Its items share a dtype, but each has a shape of its own.

#ifndef PORTABLE_LISTS_H_
#define PORTABLE_LISTS_H_

#include "portable/errors.h"
#include "portable/private/executor.h"
#include "portable/shape.h"
#include "portable/tensor.h"

namespace portable {
namespace internal {

template <typename Item>
class ListOf {
 public:
  class Iterator {
   public:
    explicit Iterator(const Buffer* at) : at_(at) {}
    Item operator*() const {
      if constexpr (std::is_reference_v<Item>) {
        return at_->shape;
      } else {
        return Item(*at_);
      }
    }
    Iterator& operator++() { return ++at_, *this; }
    bool operator==(Iterator other) const { return at_ == other.at_; }
    bool operator!=(Iterator other) const { return at_ != other.at_; }

   private:
    const Buffer* at_;
  };

  ListOf(const Buffer* first, int size) : first_(first), size_(size) {}

  int size() const { return size_; }
  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return Iterator(first_ + size_); }

  // The index is checked.
  Item operator[](int64_t index) const {
    check(0 <= index && index < size_, "The index ", index,
          " is outside a list that has ", size_, " items.");
    return *Iterator(first_ + index);
  }

 private:
  const Buffer* first_;
  int size_;
};

}  // namespace internal

template <typename T>
class Inputs : public internal::ListOf<Input<T>> {
 public:
  using internal::ListOf<Input<T>>::ListOf;
};

template <typename T>
class Outputs : public internal::ListOf<Output<T>> {
 public:
  using internal::ListOf<Output<T>>::ListOf;
};

// A shape rule takes a ShapeList for an Inputs<T>.
class ShapeList : public internal::ListOf<const Shape&> {
 public:
  using ListOf::ListOf;
};

// Checks that all the shapes are equal, and returns all that is known of them.
Shape same(const ShapeList& shapes);
Shape broadcast(const ShapeList& shapes);

}  // namespace portable

#endif  // PORTABLE_LISTS_H_
