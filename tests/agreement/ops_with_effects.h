// The op with a variable that has a GPU kernel too.

#ifndef TESTS_AGREEMENT_OPS_WITH_EFFECTS_H_
#define TESTS_AGREEMENT_OPS_WITH_EFFECTS_H_

#include "portable/op.h"

namespace effects {

namespace op = portable;

// Appends a digit to the element of a key, and gives that element.
struct Shift {
  int digit = 0;

  static op::Shape shape(const op::Shape& numbers, const op::Shape& key) {
    numbers.with_rank(1);
    return key.with_rank(0);
  }
  template <typename T>
  void compute(op::Variable<T> numbers, op::Input<int32_t> key,
               op::Output<T> y) const {
    T& number = numbers.at(key[0]);
    y[0] = number = 10 * number + digit;
  }
  template <typename T>
  void compute_gpu(op::GpuContext& gpu, op::Variable<T> numbers,
                   op::Input<int32_t> key, op::Output<T> y) const;
};
inline constexpr auto kShift = op::Op<Shift>("Agreed>Shift")
                                   .types<float, double>()
                                   .inputs("numbers", "key")
                                   .outputs("y")
                                   .required_attr("digit", &Shift::digit);

}  // namespace effects

#endif  // TESTS_AGREEMENT_OPS_WITH_EFFECTS_H_
