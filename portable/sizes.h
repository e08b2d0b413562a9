// What a shape rule takes, in place of a Shape, for an input of integers whose
// values decide a shape. A graph may know all, some or none of them.

#ifndef PORTABLE_SIZES_H_
#define PORTABLE_SIZES_H_

#include <cstdint>

#include "portable/private/executor.h"
#include "portable/shape.h"

namespace portable {

class Sizes {
 public:
  explicit Sizes(const internal::Buffer& input) : input_(&input) {}

  // Returns the shape of the input itself.
  const Shape& shape() const { return input_->shape; }

  // Takes a position among all elements, and checks it.
  Dim operator[](int64_t position) const;
  // Checks that the input is a scalar.
  Dim scalar() const;
  // Checks that the input is a vector, and takes each element for a size.
  Shape as_shape() const;

 private:
  const internal::Buffer* input_;
};

}  // namespace portable

#endif  // PORTABLE_SIZES_H_
