// The layout of the TFLite structs that the adapter uses. No package ships
// TFLite's headers, and a runtime exports no function: all are reached through
// LiteContext. The names differ from TFLite's, so an app can link both.

#ifndef PORTABLE_LITE_ABI_H_
#define PORTABLE_LITE_ABI_H_

#include <cstddef>
#include <cstdint>

namespace portable::internal::lite {

// On any other machine, the size of a struct that is passed by value would
// matter.
static_assert(sizeof(void*) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "The TFLite adapter needs a 64-bit, little-endian processor.");

enum Status : int { kOk = 0, kError = 1 };
enum Storage : int { kReadOnly = 1, kArena = 2, kDynamic = 4 };
inline constexpr int kCustomOp = 32;
inline constexpr int kUInt8Type = 3;
inline constexpr int64_t kAllowDynamicTensors = 1;

// The runtime frees an Ints with free().
struct Ints {
  int* begin() { return &size + 1; }
  const int* begin() const { return &size + 1; }
  const int* end() const { return begin() + size; }

  int size;
};

struct Tensor {
  int type;
  void* data;
  Ints* dims;
  float scale;
  int32_t zero_point;
  int storage;
  size_t bytes;
  const void* allocation;
  const char* name;
  void* delegate;
  int buffer_handle;
  bool is_stale, is_variable;
  struct {
    int kind;
    void* parameters;
  } quantisation;
  void* sparsity;
  const Ints* declared_dims;
};
// The size matters, as the context holds an array of tensors.
static_assert(sizeof(Tensor) == 112);

struct LiteNode {
  Ints *inputs, *outputs, *intermediates, *temporaries;
  void* user_data;
  void* builtin_data;
  const char* options;
  int options_size;
};

struct LiteContext;

struct Registration {
  void* (*init)(LiteContext*, const char* buffer, size_t size);
  void (*free)(LiteContext*, void* user_data);
  Status (*prepare)(LiteContext*, LiteNode*);
  Status (*invoke)(LiteContext*, LiteNode*);
  void* profiling_string;
  int32_t builtin_code;
  const char* custom_name;
  int version;
  // These are zeros for the fields that later runtimes have, or will have.
  void* newer_fields[16];
};

struct Delegate {
  void* data;
  Status (*prepare)(LiteContext*, Delegate*);
  void* buffer_functions[3];
  int64_t flags;
  void* newer_fields[8];
};

// `init` gets this as its buffer, for a delegate's node.
struct DelegateParameters {
  Delegate* delegate;
  Ints *nodes, *inputs, *outputs;
};

// Only the runtime makes a context, so its later fields are left out.
struct LiteContext {
  size_t tensor_count;
  Status (*get_plan)(LiteContext*, Ints** nodes);
  Tensor* tensors;
  void* implementation;
  Status (*resize)(LiteContext*, Tensor*, Ints* owned_dims);
  void (*report_error)(LiteContext*, const char* format, ...);
  void* add_tensors;
  Status (*get_node)(LiteContext*, int index, LiteNode**, Registration**);
  Status (*replace_nodes)(LiteContext*, Registration, const Ints*, Delegate*);
  int threads;
};

}  // namespace portable::internal::lite

#endif  // PORTABLE_LITE_ABI_H_
