// The ops of the agreement test. calls.py says what each must give.

#include "ops.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <mutex>

namespace agreement {

PORTABLE_OP(kReverse);
PORTABLE_OP(kScale);
PORTABLE_OP(kRotate);

// The gradient of Scale's weight, which has the shape of `like`.
struct ScaleWeightGradient {
  double factor = 0;

  static Shape shape(const Shape&, const Shape&, const Shape& like) {
    return like;
  }

  template <typename T>
  void compute(Input<T> x, Input<T> gradient, Input<T>, Output<T> y) const {
    for (int64_t at = 0; at < y.size(); ++at) {
      double sum = 0;
      for (int64_t i = at; i < x.size(); i += y.size()) {
        sum += widened(x[i]) * widened(gradient[i]);
      }
      y[at] = narrowed<T>(sum * factor);
    }
  }
};
PORTABLE_OP(op::Op<ScaleWeightGradient>("Agreed>ScaleWeightGradient")
                .types<op::Floats>()
                .inputs("x", "gradient", "like")
                .outputs("y")
                .required_attr("factor", &ScaleWeightGradient::factor));

struct Take {
  static Shape shape(const Shape&, const op::Sizes& count) {
    return {count.scalar()};
  }
  static void compute(Input<float> x, Input<int64_t>, Output<float> y) {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = x.at(i);
  }
};
PORTABLE_OP(op::Op<Take>("Agreed>Take").inputs("x", "count").outputs("y"));

struct Positive {
  static Shape shape(const Shape&) { return {op::unknown}; }
  static void compute(Input<float> x, op::DynamicOutput<float> y) {
    const auto is_kept = [](float value) { return value > 0; };
    const int64_t count = std::count_if(x.begin(), x.end(), is_kept);
    std::copy_if(x.begin(), x.end(), y.allocate({count}).begin(), is_kept);
  }
};
PORTABLE_OP(op::Op<Positive>("Agreed>Positive").inputs("x").outputs("y"));

// Appends a digit to the number that is kept for a key, and returns that
// number. So the result spells out which calls have run, and in what order.
struct Append {
  int digit = 0;
  bool is_last = false;

  static Shape shape(const Shape&) { return {}; }
  void compute(Input<int32_t> key, Output<int32_t> y) const {
    static std::mutex mutex;
    static std::map<int32_t, uint32_t> numbers;
    const std::lock_guard lock(mutex);
    uint32_t& number = numbers[key.scalar()];
    y.scalar() = number = 10 * number + digit;
    if (is_last) numbers.erase(key.scalar());
  }
};
PORTABLE_OP(op::Op<Append>("Agreed>Append")
                .inputs("key")
                .outputs("y")
                .required_attr("digit", &Append::digit)
                .attr("is_last", &Append::is_last)
                .stateful());

// Counts its calls with a key, in its own struct.
struct Count {
  mutable std::mutex mutex;
  mutable std::map<int32_t, int32_t> counts;

  static Shape shape(const Shape&) { return {}; }
  void compute(Input<int32_t> key, Output<int32_t> y) const {
    const std::lock_guard lock(mutex);
    y.scalar() = ++counts[key.scalar()];
  }
};
PORTABLE_OP(
    op::Op<Count>("Agreed>Count").inputs("key").outputs("y").stateful());

// Each of the ops below gives the bytes of its attributes, plus its input. Its
// shape rule counts them, so that too must see what the kernel sees.
class Echo {
 public:
  Shape shape(const Shape&) const { return {bytes_.size()}; }
  void compute(Input<uint8_t> x, Output<uint8_t> y) const {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = bytes_[i] + x.scalar();
  }

 protected:
  template <typename... T>
  void write(const T&... values) {
    (add(values), ...);
  }

 private:
  template <typename T>
  void add(T value) {
    if constexpr (std::is_class_v<T>) {
      add(int32_t(value.size()));
      for (const typename T::value_type& item : value) add(item);
    } else {
      if constexpr (std::is_floating_point_v<T>) {
        if (std::isnan(value)) value = NAN;
      }
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }

  std::string bytes_;
};

enum class Mode : uint8_t { kSlow, kFast, kOdd };

struct EchoIntegers : Echo {
  bool yes = true, no = false;
  int8_t i8 = INT8_MIN;
  int16_t i16 = INT16_MAX;
  int32_t i32 = INT32_MIN;
  int64_t least = INT64_MIN, most = INT64_MAX;
  uint8_t u8 = UINT8_MAX;
  uint16_t u16 = UINT16_MAX;
  uint32_t u32 = UINT32_MAX;
  uint64_t u64 = INT64_MAX;

  void init() { write(yes, no, i8, i16, i32, least, most, u8, u16, u32, u64); }
};
PORTABLE_OP(op::Op<EchoIntegers>("Agreed>EchoIntegers")
                .inputs("x")
                .outputs("y")
                .attr("yes", &EchoIntegers::yes)
                .attr("no", &EchoIntegers::no)
                .attr("i8", &EchoIntegers::i8)
                .attr("i16", &EchoIntegers::i16)
                .attr("i32", &EchoIntegers::i32)
                .attr("least", &EchoIntegers::least)
                .attr("most", &EchoIntegers::most)
                .attr("u8", &EchoIntegers::u8)
                .attr("u16", &EchoIntegers::u16)
                .attr("u32", &EchoIntegers::u32)
                .attr("u64", &EchoIntegers::u64));

struct EchoFloats : Echo {
  float lambda = 1 - 1e-7f, most = FLT_MAX, least = FLT_TRUE_MIN, zero = -0.f,
        endless = -INFINITY, unknown = NAN;
  double tenth = 0.1, tiny = 1e-50, huge = 1e300, wide_most = DBL_MAX,
         wide_least = DBL_TRUE_MIN, wide_endless = INFINITY;

  void init() {
    write(lambda, most, least, zero, endless, unknown, tenth, tiny, huge,
          wide_most, wide_least, wide_endless);
  }
};
PORTABLE_OP(op::Op<EchoFloats>("Agreed>EchoFloats")
                .inputs("x")
                .outputs("y")
                .attr("lambda", &EchoFloats::lambda)
                .attr("most", &EchoFloats::most)
                .attr("least", &EchoFloats::least)
                .attr("zero", &EchoFloats::zero)
                .attr("endless", &EchoFloats::endless)
                .attr("unknown", &EchoFloats::unknown)
                .attr("tenth", &EchoFloats::tenth)
                .attr("tiny", &EchoFloats::tiny)
                .attr("huge", &EchoFloats::huge)
                .attr("wide_most", &EchoFloats::wide_most)
                .attr("wide_least", &EchoFloats::wide_least)
                .attr("wide_endless", &EchoFloats::wide_endless));

struct EchoTexts : Echo {
  std::string mark = "▁", quotes = "'''\"\"\"\\\n", raw{"\xff\0!", 3}, empty,
              choice = "é";
  Mode mode = Mode::kOdd;

  void init() { write(mark, quotes, raw, empty, choice, mode); }
};
PORTABLE_OP(op::Op<EchoTexts>("Agreed>EchoTexts")
                .inputs("x")
                .outputs("y")
                .attr("mark", &EchoTexts::mark)
                .attr("quotes", &EchoTexts::quotes)
                .attr("raw", &EchoTexts::raw)
                .attr("empty", &EchoTexts::empty)
                .attr("choice", &EchoTexts::choice, {"e", "é"})
                .attr("mode", &EchoTexts::mode, {"slow", "fast", "▁ odd"}));

struct EchoLists : Echo {
  std::vector<int16_t> needed;
  std::vector<bool> flags = {true, false};
  std::vector<int64_t> axes = {INT64_MIN, INT64_MAX}, none;
  std::vector<float> ratios = {1 - 1e-7f, INFINITY, NAN, -0.f};
  std::vector<double> weights = {0.1, 1e-50, 1e300};
  std::vector<std::string> words = {"▁", "", {"a\0b", 3}};
  std::vector<Mode> modes = {Mode::kFast};
  std::array<bool, 2> two_flags = {false, true};
  std::array<int, 2> pair = {4, -5};
  std::array<double, 2> range = {-DBL_MAX, 0.3};

  void init() {
    write(needed, flags, axes, none, ratios, weights, words, modes, two_flags,
          pair, range);
  }
};
PORTABLE_OP(op::Op<EchoLists>("Agreed>EchoLists")
                .inputs("x")
                .outputs("y")
                .required_attr("needed", &EchoLists::needed)
                .attr("flags", &EchoLists::flags)
                .attr("axes", &EchoLists::axes)
                .attr("none", &EchoLists::none)
                .attr("ratios", &EchoLists::ratios)
                .attr("weights", &EchoLists::weights)
                .attr("words", &EchoLists::words)
                .attr("modes", &EchoLists::modes, {"slow", "fast", "▁ odd"})
                .attr("two_flags", &EchoLists::two_flags)
                .attr("pair", &EchoLists::pair)
                .attr("range", &EchoLists::range));

}  // namespace agreement
