// Inputs that the caller may leave out.

#ifndef PORTABLE_OPTIONAL_H_
#define PORTABLE_OPTIONAL_H_

#include "portable/errors.h"
#include "portable/private/executor.h"
#include "portable/shape.h"
#include "portable/tensor.h"

namespace portable {
namespace internal {

class OptionalBuffer {
 public:
  OptionalBuffer(const Buffer* first, int count)
      : buffer_(count ? first : nullptr) {}

  // Says whether the caller has given the input.
  explicit operator bool() const { return buffer_ != nullptr; }

 protected:
  const Buffer& buffer() const {
    check(buffer_ != nullptr,
          "The op reads an optional input that was left out.");
    return *buffer_;
  }

 private:
  const Buffer* buffer_;
};

}  // namespace internal

// `*` and `->` check that the input is there, so use them outside a loop.
template <typename T>
class OptionalInput : public internal::OptionalBuffer {
  struct Pointer {
    const Input<T>* operator->() const { return &input; }
    Input<T> input;
  };

 public:
  using OptionalBuffer::OptionalBuffer;

  Input<T> operator*() const { return Input<T>(buffer()); }
  Pointer operator->() const { return {**this}; }
};

// A shape rule takes an OptionalShape for an OptionalInput<T>.
class OptionalShape : public internal::OptionalBuffer {
 public:
  using OptionalBuffer::OptionalBuffer;

  const Shape& operator*() const { return buffer().shape; }
  const Shape* operator->() const { return &buffer().shape; }
};

}  // namespace portable

#endif  // PORTABLE_OPTIONAL_H_
