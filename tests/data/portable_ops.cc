// One op for each feature of portable/op.h. tests/ops/in_tensorflow runs
// them.

#include <atomic>
#include <chrono>
#include <complex>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "portable/op.h"

namespace {

namespace op = portable;
using op::DynamicOutput, op::Input, op::Output, op::Shape;

struct Backwards {
  static Shape shape(const Shape& x) { return {x.size()}; }

  template <typename T>
  static void compute(Input<T> x, Output<T> y) {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = x[x.size() - 1 - i];
  }
};
PORTABLE_OP(op::Op<Backwards>("Test>Backwards")
                .types<op::Floats, op::Integers, bool, std::string,
                       std::complex<float>, std::complex<double>>()
                .inputs("x")
                .outputs("y"));

struct Convert {
  static Shape shape(const Shape& x) { return x; }

  template <typename From, typename To>
  static void compute(op::Context& context, Input<From> x, Output<To> y) {
    context.transform(y, [](From value) { return To(float(value)); }, x);
  }
};
PORTABLE_OP(op::Op<Convert>("Convert")
                .types<op::Half, op::BFloat16, float>("source")
                .types<op::Half, op::BFloat16, float>("target")
                .default_type<float>()
                .inputs("x")
                .outputs("y"));

struct Describe {
  enum class Mode { kSlow, kFast };

  bool flag = true;
  int8_t small = -3;
  int64_t big = INT64_MIN;
  float ratio = 0.1f;
  std::string text = "it's \"a\"\\\n";
  Mode mode = Mode::kFast;
  std::vector<bool> flags = {true, false};
  std::array<int, 2> pair = {4, 5};
  std::vector<float> ratios = {};
  std::vector<std::string> words = {"", "b, c"};
  std::string description;

  void init() {
    op::check(small != 13, "small is unlucky.");
    description = op::Unknown(flag, ' ', small, ' ', big, ' ', ratio, ' ', text,
                              ' ', mode, ' ', flags, pair, ratios, words)
                      .what();
  }

  // It shows that a rule sees each attribute as the kernel does.
  op::Shapes<2> shape() const { return {Shape(), {description.size()}}; }

  void compute(Output<std::string> whole, Output<uint8_t> bytes) const {
    whole.scalar() = description;
    for (int64_t i = 0; i < bytes.size(); ++i) bytes[i] = description[i];
  }
};
PORTABLE_OP(op::Op<Describe>("Describe")
                .outputs("whole", "bytes")
                .attr("flag", &Describe::flag)
                .attr("small", &Describe::small)
                .attr("big", &Describe::big)
                .attr("ratio", &Describe::ratio)
                .attr("text", &Describe::text)
                .attr("mode", &Describe::mode, {"slow", "fast"})
                .attr("flags", &Describe::flags)
                .attr("pair", &Describe::pair)
                .attr("ratios", &Describe::ratios)
                .attr("words", &Describe::words));

// The models in stored_models/ hold it, so it may only gain attributes.
struct Stored {
  double rate = 0.1;
  float most = 1 - 1e-7f;
  std::vector<double> weights = {0.3, 1e-3};
  std::vector<int> axes = {7, 8};
  std::vector<std::string> marks = {"m"};
  std::vector<double> numbers;

  void init() {
    numbers = {rate, most};
    numbers.insert(numbers.end(), weights.begin(), weights.end());
    numbers.insert(numbers.end(), axes.begin(), axes.end());
    for (const std::string& mark : marks) numbers.push_back(mark.size());
  }
  Shape shape(const Shape&) const { return {numbers.size()}; }
  void compute(Input<double> x, Output<double> y) const {
    for (int64_t i = 0; i < y.size(); ++i) y[i] = x.scalar() * numbers[i];
  }
};
PORTABLE_OP(op::Op<Stored>("Stored")
                .inputs("x")
                .outputs("y")
                .attr("rate", &Stored::rate)
                .attr("most", &Stored::most)
                .attr("weights", &Stored::weights)
                .attr("axes", &Stored::axes)
                .attr("marks", &Stored::marks));

struct Tally {
  static op::Shapes<3> shape(const Shape& keys, const Shape& weights) {
    const Shape both = op::same(keys, weights).with_rank(1);
    return {Shape{op::unknown}, Shape{op::unknown}, Shape{both[0], 2}};
  }

  static void compute(Input<std::string> keys, Input<float> weights,
                      DynamicOutput<std::string> distinct,
                      DynamicOutput<float> totals, Output<float> ranges) {
    std::map<std::string_view, float> sums;
    for (int64_t i = 0; i < keys.size(); ++i) {
      ranges(i, 0) = sums[keys[i]];
      ranges(i, 1) = sums[keys[i]] += weights[i];
    }
    std::string* key = distinct.allocate({sums.size()}).data();
    float* total = totals.allocate({sums.size()}).data();
    for (const auto& entry : sums) std::tie(*key++, *total++) = entry;
  }
};
PORTABLE_OP(op::Op<Tally>("Tally")
                .inputs("keys", "weights")
                .outputs("distinct", "totals", "ranges"));

// It fails as `how` says, while it holds each kind of memory.
struct Fail {
  bool in_worker = false;

  static op::Shapes<2> shape(const Shape&) {
    return {Shape{64}, Shape{op::unknown}};
  }

  void compute(op::Context& context, Input<int32_t> input,
               Output<std::string> text, DynamicOutput<float> late) const {
    const int how = input.scalar();
    const op::Scratch<double> scratch = context.scratch<double>(512);
    op::check<op::Internal>(
        reinterpret_cast<uintptr_t>(scratch.data()) % 64 == 0, "Not aligned.");
    text[0] = std::string(500, 'x');
    if (how == 30) return;
    if (how == 31) late.allocate({-1});
    if (how == 32) late.allocate({1, 1});
    if (how == 33) late.allocate({int64_t{1} << 62});
    if (how == 34) context.scratch<char>(-1);
    if (how == 35) context.scratch<char>(int64_t{1} << 60);
    late.allocate({1})[0] = 1;
    if (how == 36) late.allocate({1});
    context.parallel_for(16, in_worker ? 1 << 20 : 1, [&](int64_t, int64_t) {
      if (1 <= how && how <= 16)
        throw op::Error(op::Code(how), "Code ", how, ", in ", text.shape());
      if (how == 20) throw std::bad_alloc();
      if (how == 21) throw std::runtime_error("From a library");
      if (how == 22) std::vector<int>().at(1);
      if (how == 23) throw 7;
      if (how == 24) input.at(how);
      if (how == 25) throw op::InvalidArgument(std::string("\xff\0!", 3));
    });
  }
};
PORTABLE_OP(op::Op<Fail>("Fail")
                .inputs("how")
                .outputs("text", "late")
                .attr("in_worker", &Fail::in_worker)
                .stateful());

// Counts the visits to each item of a nested loop, and the threads that made
// them.
struct Visit {
  static op::Shapes<2> shape() { return {Shape{100, 50}, Shape()}; }

  static void compute(op::Context& context, Output<int32_t> visits,
                      Output<int32_t> threads) {
    std::mutex mutex;
    std::set<std::thread::id> seen;
    for (int32_t& count : visits) count = 0;
    context.parallel_for(
        visits.dim(0), 1 << 20, [&](int64_t begin, int64_t end) {
          for (int64_t row = begin; row < end; ++row) {
            context.parallel_for(
                visits.dim(1), 1 << 14, [&](int64_t first, int64_t last) {
                  const op::Scratch<int32_t> one = context.scratch<int32_t>(1);
                  one[0] = 1;
                  for (int64_t column = first; column < last; ++column)
                    visits(row, column) += one[0];
                });
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
          }
          const std::lock_guard lock(mutex);
          seen.insert(std::this_thread::get_id());
        });
    threads.scalar() = seen.size();
  }
};
PORTABLE_OP(op::Op<Visit>("Visit").outputs("visits", "threads").stateful());

struct Increment {
  static op::Shapes<2> shape(const Shape& x) { return {x, Shape()}; }

  static void compute(op::Context& context, Input<int64_t> x, Output<int64_t> y,
                      Output<bool> reused) {
    context.transform(y, [](int64_t value) { return value + 1; }, x);
    reused.scalar() = x.data() == y.data();
  }
};
PORTABLE_OP(op::Op<Increment>("Increment")
                .inputs("x")
                .outputs("y", "reused")
                .reuse("x", "y"));

struct CountInits {
  int number = 0;

  void init() {
    static std::atomic<int> count = 0;
    number = ++count;
  }
  static Shape shape() { return {}; }
  void compute(Output<int32_t> result) const { result.scalar() = number; }
};
PORTABLE_OP(op::Op<CountInits>("CountInits").outputs("result").stateful());

// Its rule branches on a size, which a graph may not know.
struct Halve {
  static Shape shape(const Shape& x) {
    return x[-1] > 1 ? x.with_dim(-1, x[-1] / 2) : x.without_dim(-1);
  }
  static void compute(Input<float>, Output<float> y) {
    for (float& value : y) value = 0;
  }
};
PORTABLE_OP(op::Op<Halve>("Halve").inputs("x").outputs("y"));

}  // namespace
