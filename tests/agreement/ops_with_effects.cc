// Ops that take a state, and ops that update variables.

#include "ops_with_effects.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <tuple>

namespace effects {

using op::DynamicOutput, op::Input, op::Output, op::Shape;

std::atomic<int64_t> ledgers_in_use = 0;

// Keeps a number for each key, and spells the digits that it is given.
struct Ledger {
  int64_t base = 10;
  int64_t width = 1;
  std::map<int32_t, int64_t> numbers;
  bool is_counted = false;

  void init() {
    op::check(base > 1, "base is ", base, ", but must be at least 2.");
    is_counted = true, ++ledgers_in_use;
  }
  ~Ledger() { ledgers_in_use -= is_counted; }

  void save(DynamicOutput<int32_t> keys, DynamicOutput<int64_t> values) const {
    int32_t* key = keys.allocate({numbers.size()}).data();
    int64_t* value = values.allocate({numbers.size()}).data();
    for (const auto& each : numbers) std::tie(*key++, *value++) = each;
  }

  void restore(Input<int32_t> keys, Input<int64_t> values) {
    // It fails only after it has changed the object.
    for (int64_t i = 0; i < keys.size(); ++i) numbers[keys[i]] = values.at(i);
  }
};
PORTABLE_STATE(op::State<Ledger>("Agreed>Ledger")
                   .doc("Keeps a number for each key.")
                   .saved("keys", "values")
                   .attr("base", &Ledger::base)
                   .attr("width", &Ledger::width));

struct Push {
  void compute(Ledger& ledger, Input<int32_t> key, Input<int32_t> digit) const {
    int64_t& number = ledger.numbers[key.scalar()];
    number = uint64_t(number) * ledger.base + digit.scalar();
  }
};
PORTABLE_OP(op::Op<Push>("Agreed>LedgerPush").inputs("ledger", "key", "digit"));

// Gives the number `width` times, so its shape follows from the state's
// attributes.
struct Read {
  static Shape shape(const Ledger& ledger, const Shape&) {
    return {ledger.width};
  }
  static void compute(const Ledger& ledger, Input<int32_t> key,
                      Output<int32_t> y) {
    const auto found = ledger.numbers.find(key.scalar());
    for (int32_t& each : y)
      each = found == ledger.numbers.end() ? -1 : found->second;
  }
};
PORTABLE_OP(
    op::Op<Read>("Agreed>LedgerRead").inputs("ledger", "key").outputs("y"));

struct Add {
  static void compute(Ledger& ledger, const Ledger& other) {
    for (const auto& [key, value] : other.numbers) ledger.numbers[key] += value;
  }
};
PORTABLE_OP(op::Op<Add>("Agreed>LedgerAdd").inputs("ledger", "other"));

// Multiplies by the number of keys, which its gradient reads too.
struct Weigh {
  static Shape shape(const Ledger&, const Shape& x) { return x; }
  static void compute(const Ledger& ledger, Input<float> x, Output<float> y) {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = x[i] * ledger.numbers.size();
  }
};
inline constexpr auto kWeighGrad =
    op::Op<Weigh>("Agreed>WeighGrad").inputs("ledger", "d_y").outputs("d_x");
PORTABLE_OP(kWeighGrad);
PORTABLE_OP(op::Op<Weigh>("Agreed>LedgerWeigh")
                .inputs("ledger", "x")
                .outputs("y")
                .gradient(kWeighGrad));

struct InUse {
  static Shape shape() { return {}; }
  static void compute(Output<int64_t> count) { count[0] = ledgers_in_use; }
};
PORTABLE_OP(op::Op<InUse>("Agreed>LedgersInUse").outputs("count").stateful());

// Holds the dtypes that a file of Keras cannot store as they are.
struct Notes {
  std::vector<std::string> texts;
  op::BFloat16 weight = 0;

  void save(op::Context&, DynamicOutput<std::string> all,
            DynamicOutput<op::BFloat16> scalar) const {
    std::copy(texts.begin(), texts.end(), all.allocate({texts.size()}).begin());
    scalar.allocate({}).scalar() = weight;
  }
  void restore(op::Context&, Input<std::string> all,
               Input<op::BFloat16> scalar) {
    texts.assign(all.begin(), all.end());
    weight = scalar.scalar();
  }
};
PORTABLE_STATE(op::State<Notes>("Agreed>Notes").saved("texts", "weight"));

PORTABLE_OP(kShift);

// A fused optimizer. It has no GPU kernel.
struct Momentum {
  double momentum = 0.5;

  static void shape(const Shape& weights, const Shape& speed,
                    const Shape& gradient) {
    op::same(op::same(weights, speed), gradient);
  }

  template <typename T>
  void compute(op::Context& context, op::Variable<T> weights,
               op::Variable<T> speed, Input<T> gradient) const {
    context.transform(
        speed, [&](T old, T added) { return T(momentum) * old + added; }, speed,
        gradient);
    context.transform(
        weights, [](T old, T by) { return old - by; }, weights, speed);
  }
};
PORTABLE_OP(op::Op<Momentum>("Agreed>Momentum")
                .types<float, double, op::BFloat16>()
                .inputs("weights", "speed", "gradient")
                .attr("momentum", &Momentum::momentum));

}  // namespace effects
