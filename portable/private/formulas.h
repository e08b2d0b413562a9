// Notes how a shape rule computes its sizes from symbols, for a compiler that
// keeps those open. To the rule itself, a formula is an unknown size.
//
// A formula is a Dim with the number kFirstFormula + its position. The symbols
// have the first positions, and the steps follow.

#ifndef PORTABLE_PRIVATE_FORMULAS_H_
#define PORTABLE_PRIVATE_FORMULAS_H_

#include <vector>

#include "portable/dtypes.h"
#include "portable/shape.h"

namespace portable::internal {

inline int64_t raw(Dim size) { return bit_cast<int64_t>(size); }

// It collects the steps of this thread, for as long as it lasts.
class Formulas {
 public:
  static constexpr int64_t kFirstStep = kFirstFormula + (1 << 16);

  // The operation is one of + - * / %, or < for min, > for max, ^ for ceil_div
  // or b for broadcasting.
  struct Step {
    Dim a;
    char operation;
    Dim b;
  };

  Formulas();
  Formulas(const Formulas&) = delete;
  ~Formulas();

  // Takes a step of which at least one size is not known.
  static Dim result_of(const Step& step);

  std::vector<Step> steps;
};

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_FORMULAS_H_
