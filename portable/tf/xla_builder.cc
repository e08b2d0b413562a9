// No C function reaches XLA's builder, and nothing promises that these C++
// symbols stay. All that the XLA kernel assumes about them is in this file. A
// symbol's name holds the types of its parameters, so a change to one makes it
// missing. The rest is covered by a gate of tested versions, and by a test that
// runs before the first use.

#include "portable/tf/xla_builder.h"

#include <cstring>
#include <mutex>
#include <new>

#include "portable/tf/lookup.h"
#include "portable/xla/call.h"

namespace portable::internal::tf {
namespace {

constexpr int kFirstWithFfi = 18, kFirstWithThreads = 19;
// This version's GPU runs XLA through PjRt, and never reads a program's
// failure.
constexpr int kFirstToDropGpuErrors = 23;
// These are values of xla::CustomCallApiVersion.
constexpr int kUntypedApi = 3, kFfiApi = 4;

struct XlaOp {
  int64_t handle;
  void* builder;
};

// This mirrors an absl::Span, or a std::string_view in the order of its
// library.
struct TwoWords {
  uintptr_t first, second;
};

// This mirrors an absl::StatusOr, which is returned through a hidden pointer.
struct StatusOr {
  // A failure with a message is a pointer.
  bool is_ok() const { return status <= 1; }

  uintptr_t status;
  char value[sizeof(Opaque)];
};

// This mirrors a std::string of libstdc++ or libc++. TensorFlow may only read
// it.
struct ForeignString {
  ForeignString(const std::string& text, bool is_libcxx)
      : words{uintptr_t(text.c_str()), text.size(), text.size(), 0} {
    if (is_libcxx) words[2] = std::exchange(words[0], (text.size() + 2) | 1);
  }

  uintptr_t words[4];
};

std::string_view read_foreign_string(const uintptr_t* words, bool is_libcxx) {
  const auto text = [](auto at) { return reinterpret_cast<const char*>(at); };
  if (!is_libcxx) return {text(words[0]), words[1]};
  if (words[0] & 1) return {text(words[2]), words[1]};
  return {text(words) + 1, (words[0] & 0xFF) >> 1};
}

constexpr char kCallStart[] = "_ZN3xla20CustomCallWithLayoutEPNS_10XlaBuilderE";
// These are the rest of that name, on each side of Abseil's version.
constexpr const char* kCallWithLibstdcxx[] = {
    "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEN4absl12lts_",
    "4SpanIKNS_5XlaOpEEERKNS_5ShapeENSC_ISH_EES9_bNSC_IKSt4pairINS_10ShapeIndex"
    "ESK_IlSL_EEEEPKNS_7LiteralENS_18CustomCallScheduleENS_"
    "20CustomCallApiVersionE"};
constexpr const char* kCallWithLibcxx[] = {
    "RKNSt3__112basic_stringIcNS2_11char_traitsIcEENS2_9allocatorIcEEEEN4absl12"
    "lts_",
    "4SpanIKNS_5XlaOpEEERKNS_5ShapeENSD_ISI_EESA_bNSD_IKNS2_4pairINS_10ShapeInd"
    "exENSL_IlSM_EEEEEEPKNS_7LiteralENS_18CustomCallScheduleENS_"
    "20CustomCallApiVersionE"};

std::string with_abseils_version(const char* const (&parts)[2]) {
  const std::string start = std::string(kCallStart) + parts[0];
  std::string_view found = complete_symbol(kFramework, start);
  if (found.empty()) found = complete_symbol(kCompiler, start);
  if (found.empty()) return start;
  return std::string(found.substr(0, start.size() + sizeof("20230802") - 1)) +
         parts[1];
}

class Symbols {
 public:
  Symbols() {
    const auto need = [&](const std::string& name, auto& function) {
      if (!find(kCompiler, name.c_str(), function)) missing = name;
    };
    const std::string of_context = "_ZN10tensorflow18XlaOpKernelContext";
    is_libcxx = find(kCompiler,
                     "_ZN3xla10ParseShapeENSt3__117basic_string_viewIcNS0_"
                     "11char_traitsIcEEEE",
                     parse_shape);
    if (!is_libcxx) {
      need("_ZN3xla10ParseShapeESt17basic_string_viewIcSt11char_traitsIcEE",
           parse_shape);
    }
    need(of_context + "C1EPNS_15OpKernelContextE", construct_context);
    need("_ZNK10tensorflow18XlaOpKernelContext7builderEv", builder);
    need(of_context + "5InputEi", input);
    need(of_context + "13InputXlaShapeEi", input_shape);
    need(of_context + "19ConstantInputTensorEiN3xla18ValueInferenceModeE",
         constant_input);
    if (!find(kCompiler, (of_context + "9SetOutputEiN3xla5XlaOpE").c_str(),
              set_output)) {
      need(of_context + "9SetOutputEiRKN3xla5XlaOpE", set_output_by_reference);
    }
    need("_ZNK10tensorflow6Tensor4dataEv", tensor_data);
    need("_ZN10tensorflow6TensorD1Ev", destroy_tensor);
    need("_ZN3xla9ShapeUtil20GetTupleElementShapeERKNS_5ShapeEl", tuple_shape);
    need("_ZNK3xla5Shape9is_staticEv", is_static);
    need("_ZN3xla5ShapeD1Ev", destroy_shape);
    need("_ZN3xla15GetTupleElementENS_5XlaOpEl", tuple_element);
    need(with_abseils_version(is_libcxx ? kCallWithLibcxx : kCallWithLibstdcxx),
         custom_call);
    find_those_for_stateful_ops();
    if (has_ffi) {
      need("_ZN3xla3ffi12GetXlaFfiApiEv", ffi_api);
      return;
    }
    need("_ZN3xla24CustomCallTargetRegistry6GlobalEv", targets);
    need(
        "_ZN3xla24CustomCallTargetRegistry8RegisterERKNSt7__cxx1112basic_"
        "stringIcSt11char_traitsIcESaIcEEEPvS8_",
        add_target);
  }

  std::string missing, missing_for_stateful_ops;
  bool is_libcxx;
  const bool has_ffi = running_version().minor >= kFirstWithFfi;

  StatusOr (*parse_shape)(TwoWords text);
  void (*construct_context)(Opaque*, TF_OpKernelContext*);
  void* (*builder)(Opaque*);
  XlaOp (*input)(Opaque*, int);
  StatusOr (*input_shape)(Opaque*, int);
  StatusOr (*constant_input)(Opaque*, int, int mode);
  void (*set_output)(Opaque*, int, XlaOp);
  void (*set_output_by_reference)(Opaque*, int, const XlaOp*);
  void* (*tensor_data)(const void* tensor);
  void (*destroy_tensor)(void* tensor);
  const void* (*tuple_shape)(const void* shape, int64_t);
  bool (*is_static)(const void* shape);
  void (*destroy_shape)(void* shape);
  XlaOp (*tuple_element)(XlaOp, int64_t);
  XlaOp (*custom_call)(void* builder, const ForeignString& target,
                       TwoWords operands, const void* shape,
                       TwoWords operand_shapes, const ForeignString& config,
                       bool has_side_effect, TwoWords aliases,
                       const void* literal, int schedule, int api);
  const xla::ffi::Sized<xla::ffi::Api>* (*ffi_api)();
  void* (*targets)();
  void (*add_target)(void* targets, const ForeignString& name, void* function,
                     const ForeignString& platform);

  // An absl::Status is returned as the start of a StatusOr is.
  void* (*compiler)(Opaque*);
  XlaOp (*zero)(void* builder, int dtype);
  void (*push_graph)(void* compiler);
  StatusOr (*pop_graph)(void* compiler);
  StatusOr (*get_in_graph)(void* compiler, const ForeignString& key);
  StatusOr (*put_in_graph)(void* compiler, const ForeignString& key, XlaOp);
  StatusOr (*put_in_program)(void* compiler, const ForeignString& key, XlaOp);

 private:
  void find_those_for_stateful_ops() {
    const auto need = [&](const std::string& name, auto& function) {
      if (!find(kCompiler, name.c_str(), function))
        missing_for_stateful_ops = name;
    };
    const std::string of_compiler = "_ZN10tensorflow11XlaCompiler";
    const std::string key =
        is_libcxx ? "ERKNSt3__112basic_stringIcNS1_11char_traitsIcEENS1_"
                    "9allocatorIcEEEE"
                  : "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
    const std::string key_and_value = key + "N3xla5XlaOpE";
    need("_ZNK10tensorflow18XlaOpKernelContext8compilerEv", compiler);
    need("_ZN3xla4ZeroEPNS_10XlaBuilderENS_13PrimitiveTypeE", zero);
    need(of_compiler + "20PushNodeTokenMappingEv", push_graph);
    need(of_compiler + "19PopNodeTokenMappingEv", pop_graph);
    need(of_compiler + "12GetNodeToken" + key, get_in_graph);
    need(of_compiler + "12SetNodeToken" + key_and_value, put_in_graph);
    need(of_compiler + "31SetHostComputeControlDependency" + key_and_value,
         put_in_program);
  }
};

const Symbols& symbols() {
  static const Symbols& found = *new Symbols();
  return found;
}

// Holds an xla::Shape that is a tuple. Its elements lie side by side.
class TupleShape {
 public:
  explicit TupleShape(const std::string& text) : parsed_(parse(text)) {
    check<Unimplemented>(parsed_.is_ok(), "XLA does not take the shape ", text,
                         ".");
  }
  TupleShape(const TupleShape&) = delete;
  ~TupleShape() { symbols().destroy_shape(parsed_.value); }

  const void* get() const { return parsed_.value; }
  const void* operator[](int index) const {
    return symbols().tuple_shape(get(), index);
  }

 private:
  static StatusOr parse(const std::string& text) {
    const uintptr_t data = uintptr_t(text.data()), size = text.size();
    return symbols().parse_shape(symbols().is_libcxx ? TwoWords{data, size}
                                                     : TwoWords{size, data});
  }

  StatusOr parsed_;
};

bool passes_own_test() try {
  const TupleShape shape("(f32[2,3]{1,0}, s32[<=4]{0})");
  return shape[0] < shape[1] && symbols().is_static(shape[0]) &&
         !symbols().is_static(shape[1]);
} catch (const Error&) {
  return false;
}

// Links the stateful calls of a program, in the order in which TensorFlow
// compiles them. That is eager mode's, as the Python loader chains such nodes.
//
// TensorFlow compiles the body of each loop and each branch as a graph of its
// own, and nothing can link a call there to one outside. So all calls must lie
// in one graph, which runs from one place.
//
// The links are kept in two tables of TensorFlow's compiler, so the libraries
// of a process share them. One is for the program, and the other is a stack
// with a level for each graph. TensorFlow itself uses them for TPUs.
class Chain {
 public:
  explicit Chain(Opaque* context) : builder_(xla_.builder(context)) {
    check<Unimplemented>(
        xla_.missing_for_stateful_ops.empty(),
        "It is stateful, and this TensorFlow lacks the symbol ",
        xla_.missing_for_stateful_ops, ".");
    compiler_ = xla_.compiler(context);
    check<Unimplemented>(compiler_ != nullptr, kUnknownCompiler);
    while (const auto link = link_at(length_)) last_ = *link, ++length_;
    if (length_ > 0) return;
    constexpr int kInt32 = 4;
    last_ = xla_.zero(builder_, kInt32);
    claim_graph();
  }

  XlaOp last() const { return last_; }

  void append(XlaOp link) {
    xla_.put_in_graph(compiler_, {key_of(length_), xla_.is_libcxx}, link);
    const auto stored = link_at(length_);
    check<Unimplemented>(stored && stored->handle == link.handle,
                         kUnknownCompiler);
  }

 private:
  static constexpr char kUnknownCompiler[] =
      "It is stateful, and this way of compiling cannot keep the order of its "
      "calls.";

  static std::string key_of(int index) {
    return "tfop:" + std::to_string(index);
  }

  std::optional<XlaOp> link_at(int index) const {
    const StatusOr found =
        xla_.get_in_graph(compiler_, {key_of(index), xla_.is_libcxx});
    if (!found.is_ok()) return std::nullopt;
    XlaOp link;
    std::memcpy(&link, found.value, sizeof link);
    return link;
  }

  // The name is the builder's first member, after its table of functions.
  std::string_view graph_name() const {
    return read_foreign_string(static_cast<const uintptr_t*>(builder_) + 1,
                               xla_.is_libcxx);
  }

  // TensorFlow compiles a graph only once, however many nodes run it. But it
  // gives a node a copy of its own if it can put a constant in, which holds for
  // nearly each loop. The name of the copy ends in _const_ and a number.
  bool is_copy_for_one_node() const {
    constexpr std::string_view kMark = "_const_";
    std::string_view name = graph_name();
    name = name.substr(0, name.find('['));
    name = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return name.size() > kMark.size() &&
           name.substr(name.size() - kMark.size()) == kMark;
  }

  // This empties the levels that it counts. If one has links, the graph is
  // refused anyway.
  int depth() const {
    int count = 0;
    while (xla_.pop_graph(compiler_).is_ok()) ++count;
    for (int i = 0; i < count; ++i) xla_.push_graph(compiler_);
    return count;
  }

  // TensorFlow may compile a body again, once it knows more of its shapes.
  void claim_graph() const {
    const auto is_new = [&](const std::string& key) {
      return xla_.put_in_program(compiler_, {key, xla_.is_libcxx}, last_)
          .is_ok();
    };
    const int level = depth();
    const bool is_first = is_new("tfop");
    const bool is_again = !is_new("tfop:" + std::string(graph_name()));
    check<Unimplemented>(
        (is_first || is_again) &&
            (level == 1 || (level == 2 && is_copy_for_one_node())),
        "It is stateful, and XLA keeps the order of stateful calls only if "
        "all lie outside loops and branches, or all lie directly in one loop.");
  }

  const Symbols& xla_ = symbols();
  void* const builder_;
  void* compiler_ = nullptr;
  XlaOp last_ = {};
  int length_ = 0;
};

// Spells a tuple in row-major order, as in (f32[2,3]{1,0}, s32[]{}). A stateful
// op's link is the last element.
std::string tuple_text(const Node& node, DType (Node::*dtype)(int) const,
                       const std::vector<Shape>& shapes) {
  constexpr const char* kNames[] = {
      "",    "pred", "s8",   "s16", "s32", "s64", "u8",   "u16",   "u32",
      "u64", "f16",  "bf16", "f32", "f64", "c64", "c128", "string"};
  std::string text;
  for (size_t i = 0; i < shapes.size(); ++i) {
    text.append(i ? ", " : "").append(kNames[int((node.*dtype)(i))]);
    append(text, shapes[i]);
    for (int rank = shapes[i].rank(), axis = rank - 1; axis >= 0; --axis) {
      text.append(axis == rank - 1 ? "{" : ",").append(std::to_string(axis));
      if (axis == 0) text += '}';
    }
  }
  if (xla::is_ordered(node.op())) text += shapes.empty() ? "s32[]" : ", s32[]";
  return '(' + text + ')';
}

// `status` is a std::optional<std::string> of libstdc++, which XLA frees.
void set_failure(uintptr_t* status) noexcept {
  const Printable message(current_failure().message);
  const size_t length = std::strlen(message.text);
  void* copy = std::memcpy(operator new(length + 1), message.text, length + 1);
  const uintptr_t words[] = {uintptr_t(copy), length, length, 0};
  std::memcpy(status, words, sizeof words);
  *reinterpret_cast<bool*>(status + std::size(words)) = true;
}

void handle_untyped(void* const* outputs, void* const* inputs,
                    const char* description, size_t size,
                    uintptr_t* status) noexcept try {
  xla::run_untyped({description, size}, inputs, outputs);
} catch (...) {
  set_failure(status);
}

void handle_untyped_on_gpu(CUstream_st* stream, void* const* buffers,
                           const char* description, size_t size,
                           uintptr_t* status) noexcept try {
  xla::run_untyped_on_gpu({description, size}, stream, buffers);
} catch (...) {
  set_failure(status);
}

void register_target(const OpInfo& op, const std::string& name,
                     bool is_on_gpu) {
  const Symbols& xla = symbols();
  const std::string platform = is_on_gpu ? "CUDA" : "Host";
  if (!xla.has_ffi) {
    void* handler = is_on_gpu ? reinterpret_cast<void*>(handle_untyped_on_gpu)
                              : reinterpret_cast<void*>(handle_untyped);
    return xla.add_target(xla.targets(), {name, false}, handler,
                          {platform, false});
  }
  xla::ffi::Sized<xla::ffi::Registration> request = {};
  request.fields.name = {name.data(), name.size()};
  request.fields.platform = {platform.data(), platform.size()};
  const bool must_abort = running_version().minor >= kFirstToDropGpuErrors;
  request.fields.execute =
      is_on_gpu ? xla::gpu_handler(is_capturable(op), must_abort) : xla::handle;
  check<Unimplemented>(!xla.ffi_api()->fields.register_handler(&request),
                       "This TensorFlow refuses the op's handler for XLA.");
}

// No two libraries of a process have an op of one name.
std::string target_of(const OpInfo& op, bool is_on_gpu) {
  static std::mutex mutex;
  static bool is_registered[kSlots][2];
  const std::string name = std::string("tfop:") + op.names.op;
  const std::lock_guard lock(mutex);
  if (bool& done = is_registered[slot_of(op.names.op)][is_on_gpu]; !done) {
    register_target(op, name, is_on_gpu);
    done = true;
  }
  return name;
}

}  // namespace

const char* xla_obstacle() {
  static const char* const obstacle = []() -> const char* {
    const std::string_view asked = variable("PORTABLE_XLA");
    if (asked == "0") return "PORTABLE_XLA is 0";
    return version_obstacle(asked == "1");
  }();
  return obstacle;
}

bool xla_has_threads() { return running_version().minor >= kFirstWithThreads; }

// The context is not destroyed. It owns memory only once `constant` has run,
// and then a few small tables.
XlaBuilder::XlaBuilder(TF_OpKernelContext* context, bool is_on_gpu)
    : is_on_gpu_(is_on_gpu) {
  check<Unimplemented>(symbols().missing.empty(),
                       "This TensorFlow lacks the symbol ", symbols().missing,
                       ".");
  static const bool is_sound = passes_own_test();
  check<Unimplemented>(
      is_sound, "This TensorFlow's XLA differs from those that it knows.");
  symbols().construct_context(&context_, context);
}

bool XlaBuilder::has_static_shape(int input) {
  StatusOr shape = symbols().input_shape(&context_, input);
  if (!shape.is_ok()) return false;
  const bool is_static = symbols().is_static(shape.value);
  symbols().destroy_shape(shape.value);
  return is_static;
}

std::optional<std::vector<Dim>> XlaBuilder::constant(int input, DType dtype,
                                                     int64_t count) {
  StatusOr tensor = symbols().constant_input(&context_, input, 0);
  if (!tensor.is_ok()) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owner(tensor.value,
                                                     symbols().destroy_tensor);
  return read_sizes(symbols().tensor_data(tensor.value), dtype, count);
}

void XlaBuilder::add_call(const Node& node, const std::string& description,
                          const std::vector<Shape>& inputs,
                          const std::vector<Shape>& outputs) {
  const Symbols& xla = symbols();
  std::vector<XlaOp> operands;
  for (size_t i = 0; i < inputs.size(); ++i)
    operands.push_back(xla.input(&context_, i));
  std::optional<Chain> chain;
  if (xla::is_ordered(node.op()))
    operands.push_back(chain.emplace(&context_).last());
  const TupleShape operand_shapes(tuple_text(node, &Node::input_dtype, inputs));
  const TupleShape result_shape(tuple_text(node, &Node::output_dtype, outputs));
  const std::string target = target_of(node.op(), is_on_gpu_);
  const std::string config =
      xla.has_ffi ? "{call = \"" + description + "\"}" : description;

  const XlaOp call = xla.custom_call(
      xla.builder(&context_), {target, xla.is_libcxx},
      {uintptr_t(operands.data()), operands.size()}, result_shape.get(),
      {operands.empty() ? 0 : uintptr_t(operand_shapes[0]), operands.size()},
      {config, xla.is_libcxx}, node.op().names.is_stateful, {}, nullptr, 0,
      xla.has_ffi ? kFfiApi : kUntypedApi);
  if (chain) chain->append(xla.tuple_element(call, outputs.size()));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const XlaOp output = xla.tuple_element(call, i);
    xla.set_output ? xla.set_output(&context_, i, output)
                   : xla.set_output_by_reference(&context_, i, &output);
  }
}

}  // namespace portable::internal::tf
