// From a declaration to a signature, to inferred shapes and to a run.

#include "portable/op.h"
#include "portable/tests/expect.h"
#include "portable/tests/fake_executor.h"

namespace portable::tests {
namespace {

using internal::DType;
using internal::Mistake;
using internal::Node;

struct Lookup {
  static Shapes<2> shape(const Shape& table, const Shape& indices) {
    table.with_rank(1);
    return {indices, Shape()};
  }

  template <typename T, typename Index>
  static void compute(Context& context, Input<T> table, Input<Index> indices,
                      Output<T> found, Output<int32_t> threads) {
    for (int64_t i = 0; i < found.size(); ++i) found[i] = table.at(indices[i]);
    threads.scalar() = context.threads();
  }
};

PORTABLE_OP(Op<Lookup>("Acme>Lookup")
                .types<TypeList<float, double>>()
                .types<int32_t, int64_t>("Index")
                .default_type<int64_t>()
                .inputs("table", "indices")
                .outputs("found", "threads")
                .reuse("table", "found")
                .stateful());

// Its attributes say what the rule promises, and how compute breaks that.
struct Fill {
  int64_t promised = 0;
  std::vector<int64_t> allocated;

  Shape shape(const Shape& x) const { return {x.rank() + promised, unknown}; }
  static Shape partial_shape(const Shape&) { return {unknown, unknown}; }

  void compute(Input<float> x, DynamicOutput<float> y) const {
    for (const int64_t rows : allocated) {
      for (float& element : y.allocate({rows, 2})) element = x.scalar();
    }
  }
};

PORTABLE_OP(Op<Fill>("Fill")
                .inputs("x")
                .outputs("y")
                .attr("promised", &Fill::promised)
                .attr("allocated", &Fill::allocated));

struct Vague {
  static Shape shape(const Shape&) { return {unknown}; }
  static void compute(Input<float>, Output<float>) {}
};

PORTABLE_OP(Op<Vague>("Vague").inputs("x").outputs("y"));

Node lookup(DType values, DType indices) {
  const auto& op = registered("Acme>Lookup");
  return Node(op, default_attrs(op), {{values, indices}, 2});
}

std::string run_on_a_scalar(const Node& node) {
  FakeExecutor executor;
  float x = 1.5;
  executor.add_input({}, &x);
  node.run(executor);
  return text(executor.output_shape(0), ' ', executor.output<float>(0));
}

Node fill(int64_t promised, const std::vector<int64_t>& allocated) {
  auto attrs = default_attrs(registered("Fill"));
  attrs[0].ints[0] = promised;
  attrs[1].ints = allocated;
  return Node(registered("Fill"), attrs, {});
}

TEST(SignatureJoinsNamesAndStruct) {
  const auto& op = registered("Acme>Lookup");
  const auto& signature = op.signature;
  EXPECT_EQ(text(op.names.inputs, op.names.outputs),
            "[table, indices][found, threads]");
  EXPECT_EQ(text(signature.inputs[0].type_attr, signature.inputs[1].type_attr,
                 signature.outputs[0].type_attr),
            "010");
  EXPECT_EQ(signature.outputs[1].dtype, DType::kInt32);
  EXPECT_EQ(signature.outputs[0].reused_input, 0);
  EXPECT_EQ(signature.outputs[1].reused_input, -1);
  EXPECT_TEXT(signature.allowed_types[0],
              text('[', DType::kFloat32, ", ", DType::kFloat64, ']'));
  EXPECT_EQ(op.names.type_attrs[1].fallback, DType::kInt64);
  EXPECT(op.names.is_stateful && !registered("Fill").names.is_stateful);
}

template <typename T, typename Index>
void expect_lookup_runs() {
  FakeExecutor executor(3);
  T table[] = {0.5, 1.5, 2.5};
  Index indices[] = {2, 0, 1, 2};
  executor.add_input({3}, table);
  executor.add_input({2, 2}, indices);
  const Node node =
      lookup(internal::dtype_of<T>(), internal::dtype_of<Index>());
  node.run(executor);
  EXPECT_EQ(text(executor.output_shape(0), executor.output_shape(1)),
            "[2, 2][]");
  EXPECT_TEXT(executor.output<T>(0), "[2.5, 0.5, 1.5, 2.5]");
  EXPECT_TEXT(executor.output<int32_t>(1), "[3]");

  FakeExecutor outside;
  outside.add_input({2}, table);
  outside.add_input({1}, indices);
  EXPECT_ERROR(
      node.run(outside),
      "InvalidArgument: The index 2 is outside table, which has 2 elements.");
}

TEST(DTypesChooseTheKernel) {
  expect_lookup_runs<float, int64_t>();
  expect_lookup_runs<double, int32_t>();
  EXPECT_ERROR(lookup(DType::kFloat32, DType::kInt8),
               "InvalidArgument: Acme>Lookup has no kernel for these dtypes.");
}

TEST(DynamicOutputIsAllocatedOnceAsPromised) {
  EXPECT_EQ(run_on_a_scalar(fill(1, {1})), "[1, 2] [1.5, 1.5]");
  EXPECT_ERROR(run_on_a_scalar(fill(1, {})),
               "Internal: The op did not allocate y.");
  EXPECT_ERROR(run_on_a_scalar(fill(1, {1, 1})),
               "Internal: y is allocated twice.");
  EXPECT_ERROR(run_on_a_scalar(fill(1, {3})),
               "Internal: y is allocated with the shape [3, 2], but the shape "
               "rule gives [1, ?].");
}

TEST(ImpossibleShapesNeverReachTheExecutor) {
  EXPECT_ERROR(run_on_a_scalar(fill(-1, {-1})),
               "InvalidArgument: y would have the shape [-1, 2], with a "
               "negative size. Check the sizes that the op is given. In a "
               "shape rule, write `unknown` for one that depends on data.");
  EXPECT_ERROR(run_on_a_scalar(fill(INT64_MAX, {INT64_MAX})),
               "InvalidArgument: y would have the shape [9223372036854775807, "
               "2], which is too large.");
  const auto& vague = registered("Vague");
  EXPECT_ERROR(run_on_a_scalar(Node(vague, default_attrs(vague), {})),
               "Internal: y has the shape [?]. If that depends on data, make "
               "it a DynamicOutput, and allocate it with known sizes.");
}

std::vector<Shape> infer_shapes(const internal::OpInfo& op,
                                const internal::Instance* state,
                                const std::vector<Shape>& shapes) {
  std::vector<internal::KnownInput> inputs;
  for (const Shape& shape : shapes) inputs.push_back({shape});
  return internal::infer_shapes(internal::Layout(op, {}), state, inputs);
}

TEST(InferenceGivesWhatIsKnown) {
  const auto& op = registered("Acme>Lookup");
  const Shape any = Shape::of_unknown_rank();
  EXPECT_TEXT(infer_shapes(op, nullptr, {any, {unknown, 4}}), "[[?, 4], []]");
  EXPECT_ERROR(
      infer_shapes(op, nullptr, {{2, 2}, any}),
      "InvalidArgument: table must have rank 1, but its shape is [2, 2].");

  const Node node = fill(5, {});
  EXPECT_TEXT(infer_shapes(node.op(), &node.instance(), {{1, 1}}), "[[7, ?]]");
  EXPECT_TEXT(infer_shapes(node.op(), nullptr, {{1, 1}}), "[[?, ?]]");
  EXPECT_TEXT(infer_shapes(node.op(), &node.instance(), {any}), "[[...]]");
}

// PORTABLE_OP would turn each of these into an error of the compiler.
#define EXPECT_MISTAKE(op, expected) \
  EXPECT_EQ(internal::SignatureBuilder(op).mistake, Mistake::expected)

struct Racy : Vague {
  void compute(Input<float>, Output<float>) {}
};
struct Backwards : Vague {
  static void compute(Output<float>, Input<float>) {}
};
struct ShortRule : Vague {
  static Shape shape() { return {}; }
};

struct Listed {
  float ratio = 1;
  int count = 1;
  static Shape shape(const ShapeList& x) { return x[0]; }
  static void compute(Inputs<float>, Outputs<float>) {}
};
struct ListWithPlainRule : Listed {
  static Shape shape(const Shape& x) { return x; }
};
struct SizesOfFloats : Vague {
  static Shape shape(const Sizes& x) { return x.as_shape(); }
};

TEST(MistakesWithListsAndSizesAreFound) {
  const auto op = Op<Listed>("Listed").inputs("x").outputs("y");
  EXPECT_MISTAKE(op.reuse("x", "y"), kNone);
  EXPECT_MISTAKE(op.length("y", "M").reuse("x", "y"), kReuse);
  EXPECT_MISTAKE(op.length("z", "M"), kLength);
  EXPECT_MISTAKE(op.length("x", "M").length("x", "K"), kLength);
  EXPECT_MISTAKE(op.length("x", "y"), kRepeatedName);
  EXPECT_MISTAKE(op.attr("N", &Listed::ratio), kLength);
  EXPECT_MISTAKE(op.attr("N", &Listed::count), kLengthDefault);
  EXPECT_MISTAKE(Op<ListWithPlainRule>("A").inputs("x").outputs("y"),
                 kShapeParameters);
  EXPECT_MISTAKE(Op<SizesOfFloats>("A").inputs("x").outputs("y"), kSizes);
}

TEST(MistakesInADeclarationAreFound) {
  const Op<Vague> op("Vague");
  EXPECT_MISTAKE(op.inputs("x").outputs("y"), kNone);
  EXPECT_MISTAKE(Op<Vague>("vague").inputs("x").outputs("y"), kOpName);
  EXPECT_MISTAKE(op.inputs("X").outputs("y"), kArgumentName);
  EXPECT_MISTAKE(op.inputs("x").outputs("x"), kRepeatedName);
  EXPECT_MISTAKE(op.outputs("y"), kInputCount);
  EXPECT_MISTAKE(op.inputs("x").outputs("y", "z"), kOutputCount);
  EXPECT_MISTAKE(op.inputs("x").outputs("y").reuse("y", "x"), kReuse);
  EXPECT_MISTAKE(Op<Racy>("Racy").inputs("x").outputs("y"), kComputeNotConst);
  EXPECT_MISTAKE(Op<Backwards>("Backwards").inputs("x").outputs("y"), kOrder);
  EXPECT_MISTAKE(Op<ShortRule>("Short").inputs("x").outputs("y"),
                 kShapeParameters);
}

}  // namespace
}  // namespace portable::tests
