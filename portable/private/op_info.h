// An op with its types erased, as the adapters see it.

#ifndef PORTABLE_PRIVATE_OP_INFO_H_
#define PORTABLE_PRIVATE_OP_INFO_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "portable/dtypes.h"
#include "portable/private/executor.h"
#include "portable/raw_options.h"
#include "portable/shape.h"

namespace portable::internal {

inline constexpr int kMaxItems = 16;

// A List can be built at compile time. It counts what does not fit.
template <typename T>
struct List {
  constexpr void add(const T& item) {
    if (size < kMaxItems) {
      items[size++] = item;
    } else {
      overflowed = true;
    }
  }
  constexpr T& last() { return items[size - 1]; }
  constexpr const T& operator[](int index) const { return items[index]; }
  constexpr const T* begin() const { return items; }
  constexpr const T* end() const { return items + size; }

  T items[kMaxItems] = {};
  int size = 0;
  bool overflowed = false;
};

// Besides the author's ops, a library has some that tfop derives. The name of
// each ends in ">Tfop" and a word, and stored models hold those names.
enum class Purpose {
  kDeclared,
  kCreate,    // It makes a state, and gives its token.
  kSave,      // It gives a state's tensors.
  kRestore,   // It builds a state from tensors, in the place of an old one.
  kOnValues,  // It takes the values of an op's variables, and gives new ones.
};
inline constexpr std::string_view kHelperMark = ">Tfop";

// Names are what the author declares.
struct Names {
  struct TypeAttr {
    const char* name;
    DType fallback;
  };
  struct Attr {
    const char* name = nullptr;
    bool is_required = false;
    List<const char*> choices = {};
  };
  struct Reuse {
    const char *input, *output;
  };
  struct Length {
    const char *list, *attr;
  };

  const char *op = "", *doc = "";
  const char* gradient = "";  // This is the declared name of that op.
  List<const char*> inputs, outputs, host_inputs;
  List<const char*> batched, summed, without_gradient;
  List<const char*> saved;  // Only a state has these.
  List<TypeAttr> type_attrs;
  List<Attr> attrs;
  List<Reuse> reuses;
  List<Length> lengths;
  bool is_elementwise = false;
  bool is_stateful = false;
  bool is_capturable = false;
  // The registry sets this where only a file makes the op stateful. The number
  // of its calls then does not matter.
  bool only_reads = false;
  Purpose purpose = Purpose::kDeclared;
};

// An input is a value, a variable, or the token of a state.
enum class Access { kValue, kVariable, kReadsState, kChangesState };

struct OpInfo;

// There is one for each class that an op takes as its state.
struct StateType {
  // PORTABLE_STATE sets these. `declared` makes and destroys the objects.
  const OpInfo* declared = nullptr;
  void* (*create_without_init)(const struct AttrValue* values) = nullptr;
};

// Says what a tensor has to do with the rows of a batch.
enum class Rows { kShared, kBatched, kSummed };

// An Argument is a tensor, or a list of them. To a framework, an optional input
// is a list of at most one.
struct Argument {
  constexpr bool is_list() const { return length >= 0; }
  constexpr bool is_state() const { return access >= Access::kReadsState; }

  // With kNone, the type attribute gives the dtype.
  DType dtype = DType::kNone;
  int type_attr = -1;
  bool is_dynamic = false;
  bool is_optional = false;
  Rows rows = Rows::kShared;
  int reused_input = -1;
  int length = -1;  // A list has the signature's length of this index.
  bool decides_shape = false;      // The shape rule reads its values.
  bool is_in_host_memory = false;  // This holds even when the op runs on a GPU.
  Access access = Access::kValue;
  const StateType* state = nullptr;
  // This output is the new value of `reused_input`, and `compute` lacks it.
  bool is_new_value = false;
};

// A Length is an attribute that gives the length of one or more lists.
struct Length {
  std::string attribute() const;

  const char* name = nullptr;  // An optional input lends its own.
  int attr = -1;  // This is its position among the struct's attributes, or -1.
  bool is_of_optional = false;
};

// These are an op's inputs, or its outputs. Each is a range of tensors.
struct Arguments {
  Buffer* begin(int argument) const { return tensors + starts[argument]; }
  int length(int argument) const {
    return starts[argument + 1] - starts[argument];
  }
  int tensor_count() const { return starts[size]; }

  Buffer* tensors;
  const int* starts;
  int size;
};

enum class AttrKind { kNone, kBool, kInt, kFloat, kString, kDouble };

// A scalar is a list of one. Only the fields of the attribute's kind are used.
struct AttrValue {
  AttrValue();
  AttrValue(const AttrValue&);
  AttrValue(AttrValue&&) noexcept;
  ~AttrValue();

  void add_int(int64_t value);  // It takes bools too.
  void add_float(float value);
  void add_double(double value);
  void add_string(std::string_view value);
  void clear();
  size_t size() const;

  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<std::string> strings;
};

// Every framework can store integers and strings. So a shape is a list, with -1
// for an unknown size, and a dtype is its name.
enum class AttrMeaning { kPlain, kShape, kDType };

struct AttrType {
  AttrKind kind = AttrKind::kNone;
  bool is_list = false;
  bool may_be_empty = false;
  AttrMeaning meaning = AttrMeaning::kPlain;
};

using ComputeFunction = void (*)(const void* kernel, Call& call);
using ShapeRule = void (*)(const void* kernel, const Arguments& inputs,
                           const Arguments& outputs);

// Each stores one kind of result of a shape rule.
void set_all_shapes(const Arguments& outputs, const Shape& shape);
void set_argument_shapes(const Arguments& outputs, const Shape* shapes);
void set_tensor_shapes(const Arguments& outputs, const Shape* shapes,
                       size_t count);

// The compiler reads the Signature from the struct.
struct Signature {
  // The variables are the first inputs.
  constexpr int variables() const {
    int count = 0;
    for (const Argument& each : inputs)
      count += each.access == Access::kVariable;
    return count;
  }
  constexpr bool has_state() const {
    bool found = false;
    for (const Argument& each : inputs) found |= each.is_state();
    return found;
  }

  List<Argument> inputs, outputs;
  List<List<DType>> allowed_types;
  List<AttrType> attrs;
  List<Length> lengths;
  bool shape_needs_attrs = false;
  bool takes_context = false;
};

struct OpInfo {
  const Names& names;
  const Signature& signature;

  // These take one value for each attribute.
  void (*defaults)(AttrValue* values);
  void* (*create)(const AttrValue* values);
  // This is null unless the struct has read_options.
  void* (*create_from_raw)(RawOptions options);
  void (*destroy)(void* kernel);
  // `kernel` may be null unless the rule needs attributes.
  ShapeRule shape;
  // This is null unless the struct has a partial rule, which needs no kernel.
  ShapeRule partial_shape;
  // Takes a dtype for each type attribute. Returns null if one is not allowed.
  ComputeFunction (*compute_for)(const DType* dtypes);
  // It stays, where tfop.load registers the op under another name.
  const char* declared_name = names.op;
};

struct GpuKernel {
  const char* op;
  // Works as OpInfo's does. Returns null for dtypes that only the CPU serves.
  ComputeFunction (*compute_for)(const DType* dtypes);
  const GpuKernel* earlier = nullptr;
};

struct Call {
  Executor& executor;
  Arguments inputs, outputs;
};

// These are called as the library loads, the first before the second.
void register_gpu_kernel(GpuKernel& kernel) noexcept;
void register_op(const OpInfo& op) noexcept;
// tfop.load's libraries call this one, from tf/private/renaming_portable.cc.
void register_renamed_op(const OpInfo& op) noexcept;

// These are in helper_ops.cc. Each gives `add` the ops to register.
using AddOp = void (*)(const OpInfo& op) noexcept;
void add_with_helpers(const OpInfo& op, AddOp add) noexcept;
void add_state(StateType& type, const StateType& made, const OpInfo& save,
               const OpInfo& restore, AddOp add) noexcept;

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_OP_INFO_H_
