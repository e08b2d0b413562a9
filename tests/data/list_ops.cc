// Ops with lists, broadcasting, sizes and state. tests/ops/in_tensorflow runs
// them.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "portable/op.h"

namespace {

namespace op = portable;
using op::Input, op::Inputs, op::Output, op::Outputs, op::Shape;

struct Sum {
  static Shape shape(const op::ShapeList& terms) {
    return op::broadcast(terms);
  }

  template <typename T>
  static void compute(op::Context& context, Inputs<T> terms, Output<T> total) {
    context.transform(total, [](T first) { return first; }, terms[0]);
    for (int i = 1; i < terms.size(); ++i) {
      context.transform(total, [](T a, T b) { return a + b; }, total, terms[i]);
    }
  }
};
PORTABLE_OP(
    op::Op<Sum>("SumAll").types<float, int32_t>().inputs("terms").outputs(
        "total"));

// Its list's length is a member, and an input's values decide the shapes.
struct Cut {
  int count = 0;

  std::vector<Shape> shape(const Shape& x, const op::Sizes& rows) const {
    op::check(rows.shape() == Shape{count}, "rows must have ", count,
              " sizes.");
    std::vector<Shape> parts;
    op::Dim total = 0;
    for (int i = 0; i < count; ++i) {
      parts.push_back(x.with_dim(0, rows[i]));
      total = total + rows[i];
    }
    op::check(total == x[0], "rows must add up to ", x[0], ".");
    return parts;
  }

  void compute(Input<float> x, Input<int64_t>, Outputs<float> parts) const {
    const float* from = x.data();
    for (const Output<float> part : parts) {
      std::copy_n(from, part.size(), part.data());
      from += part.size();
    }
  }
};
PORTABLE_OP(op::Op<Cut>("Cut")
                .inputs("x", "rows")
                .outputs("parts")
                .required_attr("count", &Cut::count)
                .length("parts", "count"));

// Lists of two lengths beside single tensors.
struct Weigh {
  static std::vector<Shape> shape(const op::ShapeList& xs, const Shape&,
                                  const op::ShapeList&) {
    std::vector<Shape> shapes;
    for (const Shape& x : xs) shapes.push_back(x);
    shapes.push_back({});
    return shapes;
  }

  static void compute(op::Context& context, Inputs<float> xs,
                      Input<float> factor, Inputs<int32_t> others,
                      Outputs<float> ys, Output<int32_t> count) {
    for (int i = 0; i < xs.size(); ++i) {
      context.transform(
          ys[i], [](float x, float by) { return x * by; }, xs[i], factor);
    }
    count.scalar() = others.size();
  }
};
PORTABLE_OP(op::Op<Weigh>("Weigh")
                .inputs("xs", "factor", "others")
                .outputs("ys", "count")
                .length("others", "M")
                .reuse("xs", "ys"));

// Only the caller knows its list's length.
struct Copies {
  static Shape shape(const Shape& x) { return x; }

  template <typename T>
  static void compute(Input<T> x, Outputs<T> copies) {
    for (const Output<T> copy : copies)
      std::copy(x.begin(), x.end(), copy.begin());
  }
};
PORTABLE_OP(
    op::Op<Copies>("Copies").types<float, std::string>().inputs("x").outputs(
        "copies"));

struct Choose {
  static Shape shape(const Shape& mask, const Shape& a, const Shape& b) {
    return op::broadcast(mask, a, b);
  }

  template <typename T>
  static void compute(op::Context& context, Input<bool> mask, Input<T> a,
                      Input<T> b, Output<T> y) {
    context.transform(
        y, [](bool first, auto p, auto q) { return T(first ? p : q); }, mask, a,
        b);
  }
};
PORTABLE_OP(op::Op<Choose>("Choose")
                .types<int16_t, float, int64_t, std::string>()
                .inputs("mask", "a", "b")
                .outputs("y"));

struct Spread {
  static Shape shape(const Shape&, const op::Sizes& size) {
    return size.as_shape();
  }

  template <typename Index>
  static void compute(op::Context& context, Input<float> x, Input<Index>,
                      Output<float> y) {
    context.transform(y, [](float value) { return value; }, x);
  }
};
PORTABLE_OP(op::Op<Spread>("Spread")
                .types<int32_t, int64_t>("Index")
                .inputs("x", "size")
                .outputs("y"));

struct Table {
  explicit Table(std::string_view bytes) : bytes(bytes), number(++built) {
    op::check(bytes != "bad", "The table is bad.");
    ++alive;
  }
  ~Table() { --alive; }

  void look_up(Input<int32_t> at, Output<int32_t> found,
               Output<int32_t> counts) const {
    for (int64_t i = 0; i < at.size(); ++i) found[i] = bytes.at(at[i]);
    counts[0] = number, counts[1] = alive;
  }

  static inline std::atomic<int> built = 0, alive = 0;
  std::string_view bytes;
  int number;
};

struct LookUp {
  bool is_path = true;

  static op::Shapes<2> shape(const Shape&, const Shape& at) {
    return {at, Shape{2}};
  }

  void compute(op::Context& context, Input<std::string> table,
               Input<int32_t> at, Output<int32_t> found,
               Output<int32_t> counts) const {
    (is_path ? context.from_file<Table>(table.scalar())
             : context.from_bytes<Table>(table.scalar()))
        .look_up(at, found, counts);
  }
};
PORTABLE_OP(op::Op<LookUp>("LookUp")
                .inputs("table", "at")
                .outputs("found", "counts")
                .attr("is_path", &LookUp::is_path));

// With the path in an attribute, it has no strings, and so runs under XLA.
struct LookUpIn {
  std::string path;

  static op::Shapes<2> shape(const Shape& at) { return {at, Shape{2}}; }

  void compute(op::Context& context, Input<int32_t> at, Output<int32_t> found,
               Output<int32_t> counts) const {
    context.from_file<Table>(path).look_up(at, found, counts);
  }
};
PORTABLE_OP(op::Op<LookUpIn>("LookUpIn")
                .inputs("at")
                .outputs("found", "counts")
                .required_attr("path", &LookUpIn::path));

// Each call takes the next number, after it has slept for the sum of `x` in
// milliseconds. So a later call that does not wait for it overtakes it.
struct Ticket {
  static Shape shape(const Shape&) { return {}; }

  static void compute(Input<float> x, Output<float> number) {
    static std::atomic<int> count = 0;
    const float wait = std::accumulate(x.begin(), x.end(), 0.0f);
    std::this_thread::sleep_for(std::chrono::milliseconds(int(wait)));
    number.scalar() = ++count;
  }
};
PORTABLE_OP(op::Op<Ticket>("Ticket").inputs("x").outputs("number").stateful());

// Its shape shows that each kind of attribute arrives.
struct Echo {
  bool flag = false;
  std::vector<int64_t> numbers = {};
  float ratio = 0;
  std::string text;

  Shape shape() const { return {2 + numbers.size() + text.size()}; }

  void compute(Output<float> y) const {
    y[0] = flag, y[1] = ratio;
    float* next = std::copy(numbers.begin(), numbers.end(), y.begin() + 2);
    for (const unsigned char byte : text) *next++ = byte;
  }
};
PORTABLE_OP(op::Op<Echo>("Echo")
                .outputs("y")
                .attr("flag", &Echo::flag)
                .attr("numbers", &Echo::numbers)
                .attr("ratio", &Echo::ratio)
                .attr("text", &Echo::text));

}  // namespace
