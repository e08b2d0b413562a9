// Attributes: their defaults, and how values reach the struct.

#include "portable/op.h"
#include "portable/private/exact_values.h"
#include "portable/tests/expect.h"
#include "portable/tests/fake_executor.h"

namespace portable::tests {
namespace {

using internal::Instance;

enum class Padding { kSame, kValid };

struct Source {
  static Shape shape() { return {}; }
  static void compute(Output<float>) {}
};

struct Pooling : Source {
  bool flag = true;
  uint8_t depth = 3;
  double scale = 0.5;
  Padding padding = Padding::kValid;
  std::string mode = "max";
  std::array<int, 2> window = {2, 4};
  std::vector<uint64_t> axes = {9};
  int area = 0;

  void init() {
    area = window[0] * window[1];
    check(area > 0, "window is ", window, ".");
  }
  void read_options(RawOptions& options) {
    depth = options.next<uint8_t>();
    window[0] = options.next<int32_t>();
  }
};

PORTABLE_OP(Op<Pooling>("Pooling")
                .outputs("y")
                .attr("flag", &Pooling::flag)
                .attr("depth", &Pooling::depth)
                .attr("scale", &Pooling::scale)
                .attr("padding", &Pooling::padding, {"SAME", "VALID"})
                .attr("mode", &Pooling::mode, {"max", "mean"})
                .attr("window", &Pooling::window)
                .required_attr("axes", &Pooling::axes));

enum Position { kFlag, kDepth, kScale, kPadding, kMode, kWindow, kAxes };

struct BadDefaults : Source {
  uint64_t huge = UINT64_MAX;
  Padding padding = Padding::kValid;
};

PORTABLE_OP(Op<BadDefaults>("Huge").outputs("y").attr("huge",
                                                      &BadDefaults::huge));
PORTABLE_OP(Op<BadDefaults>("Unlisted")
                .outputs("y")
                .attr("padding", &BadDefaults::padding, {"SAME"}));

template <typename Attrs>
Pooling created(const Attrs& attrs) {
  return *static_cast<const Pooling*>(
      Instance(registered("Pooling"), attrs).get());
}

Pooling with_ints(Position position, const std::vector<int64_t>& values) {
  auto attrs = default_attrs(registered("Pooling"));
  attrs[position].ints = values;
  return created(attrs);
}

Pooling with_string(Position position, const char* value) {
  auto attrs = default_attrs(registered("Pooling"));
  attrs[position].strings[0] = value;
  return created(attrs);
}

TEST(DefaultsAreTheInitialValues) {
  const auto attrs = default_attrs(registered("Pooling"));
  EXPECT_TEXT(attrs[kFlag].ints, "[1]");
  EXPECT_TEXT(attrs[kDepth].ints, "[3]");
  EXPECT_TEXT(attrs[kScale].doubles, "[0.5]");
  EXPECT_TEXT(attrs[kPadding].strings, "[VALID]");
  EXPECT_TEXT(attrs[kMode].strings, "[max]");
  EXPECT_TEXT(attrs[kWindow].ints, "[2, 4]");
  EXPECT_TEXT(attrs[kAxes].ints, "[]");
}

TEST(MembersGiveTheKinds) {
  using Kind = internal::AttrKind;
  const auto& types = registered("Pooling").signature.attrs;
  EXPECT_EQ(types[kFlag].kind, Kind::kBool);
  EXPECT_EQ(types[kScale].kind, Kind::kDouble);
  EXPECT_EQ(types[kPadding].kind, Kind::kString);
  EXPECT_EQ(types[kWindow].kind, Kind::kInt);
  EXPECT(types[kWindow].is_list && types[kAxes].is_list &&
         !types[kMode].is_list);
}

TEST(ValuesReachTheMembers) {
  EXPECT_EQ(with_ints(kFlag, {0}).flag, false);
  EXPECT_EQ(with_ints(kDepth, {255}).depth, 255);
  EXPECT_TEXT(with_ints(kAxes, {3, 1, 2}).axes, "[3, 1, 2]");
  EXPECT_TEXT(with_ints(kAxes, {}).axes, "[]");
  EXPECT_EQ(with_string(kPadding, "SAME").padding, Padding::kSame);
  EXPECT_EQ(with_string(kMode, "mean").mode, "mean");
  auto attrs = default_attrs(registered("Pooling"));
  attrs[kScale].doubles[0] = -2.25;
  EXPECT_EQ(created(attrs).scale, -2.25);
}

TEST(InitSeesTheValuesAndMayRefuseThem) {
  EXPECT_EQ(with_ints(kWindow, {3, 5}).area, 15);
  EXPECT_ERROR(with_ints(kWindow, {3, 0}),
               "InvalidArgument: window is [3, 0].");
}

TEST(BadValuesAreNamed) {
  EXPECT_ERROR(
      with_ints(kDepth, {256}),
      "InvalidArgument: depth is 256, which is out of its type's range.");
  EXPECT_ERROR(
      with_ints(kAxes, {-1}),
      "InvalidArgument: axes is -1, which is out of its type's range.");
  EXPECT_ERROR(with_ints(kWindow, {1, 2, 3}),
               "InvalidArgument: window must have 2 elements, but has 3.");
  EXPECT_ERROR(with_ints(kDepth, {}),
               "InvalidArgument: depth must have 1 elements, but has 0.");
  EXPECT_ERROR(
      with_string(kPadding, "same"),
      "InvalidArgument: padding must be one of [SAME, VALID], but is 'same'.");
  EXPECT_ERROR(with_string(kMode, ""),
               "InvalidArgument: mode must be one of [max, mean], but is ''.");
}

TEST(BadDefaultsAreNamed) {
  EXPECT_ERROR(
      default_attrs(registered("Huge")),
      "InvalidArgument: The default of huge is 18446744073709551615, but an "
      "attribute holds at most 9223372036854775807. Use a smaller one.");
  EXPECT_ERROR(default_attrs(registered("Unlisted")),
               "InvalidArgument: The default of padding is 1, which is not the "
               "position of one of [SAME].");
}

Pooling with_exact(std::string_view text) {
  auto attrs = default_attrs(registered("Pooling"));
  internal::apply_exact_values(registered("Pooling"), text, attrs);
  return created(attrs);
}

TEST(ExactValuesReplaceTheStoredOnes) {
  EXPECT_EQ(with_exact("").scale, 0.5);
  EXPECT_EQ(with_exact("scale=9a9999999999b93f,;axes=;").scale, 0.1);
  for (const char* damaged : {"scale", "scale;", "scale=00,;", "scale=0,;",
                              "mode=zz,;", "mode=61;"}) {
    EXPECT_ERROR(with_exact(damaged),
                 "InvalidArgument: The attribute tfop_exact is damaged. Save "
                 "or convert the model again.");
  }
}

struct Far : Source {
  double most = 1e300;
};
PORTABLE_OP(Op<Far>("Far").outputs("y").attr("most", &Far::most));

TEST(DefaultThatNoFloatHoldsNeedsNoText) {
  const auto read = [](double stored, std::string_view text) {
    auto attrs = default_attrs(registered("Far"));
    attrs[0].doubles = {stored};
    internal::apply_exact_values(registered("Far"), text, attrs);
    return attrs[0].doubles[0];
  };
  const double infinity = __builtin_inf();
  EXPECT_EQ(read(infinity, ""), 1e300);
  EXPECT_EQ(read(5, ""), 5);
  EXPECT_EQ(read(infinity, "most=000000000000f07f,;"), infinity);
}

TEST(RawOptionsArePackedAndLittleEndian) {
  const Pooling pooling = created(RawOptions({"\x07\x02\x01\0\0", 5}));
  EXPECT_EQ(pooling.depth, 7);
  EXPECT_EQ(pooling.area, 258 * 4);
  EXPECT_ERROR(created(RawOptions("abc")),
               "InvalidArgument: The options end after 3 bytes, and at least 5 "
               "are needed.");
  EXPECT(registered("Huge").create_from_raw == nullptr);
}

}  // namespace
}  // namespace portable::tests
