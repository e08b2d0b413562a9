#include "portable/private/formulas.h"

namespace portable::internal {
namespace {

thread_local Formulas* being_noted = nullptr;

}  // namespace

Formulas::Formulas() { being_noted = this; }

Formulas::~Formulas() { being_noted = nullptr; }

Dim Formulas::result_of(const Step& step) {
  const bool is_lost =
      raw(step.a) == raw(unknown) || raw(step.b) == raw(unknown);
  if (!being_noted || is_lost) return unknown;
  const int64_t number = kFirstStep + int64_t(being_noted->steps.size());
  if (number == kFirstFormula + kFormulas) return unknown;
  being_noted->steps.push_back(step);
  return number;
}

}  // namespace portable::internal
