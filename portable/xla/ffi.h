// The part of XLA's foreign function interface that the handler uses. It is a C
// ABI, whose structs grow only at their ends. Declaring it here keeps the
// library free of any one version's headers.

#ifndef PORTABLE_XLA_FFI_H_
#define PORTABLE_XLA_FFI_H_

#include <cstddef>
#include <cstdint>

namespace portable::internal::xla::ffi {

inline constexpr int kExecuteStage = 3, kStringAttribute = 4,
                     kMetadataExtension = 1;

// This trait of a handler lets XLA record its calls in a CUDA graph.
inline constexpr uint32_t kFitsCommandBuffers = 1;

struct Error;
struct CallFrame;
using Handler = Error*(CallFrame*);

// Each of these structs starts with its size, and a list of extensions.
template <typename Fields>
struct Sized {
  size_t size = sizeof(Sized);
  void* extensions = nullptr;
  Fields fields;
};

struct Bytes {
  const char* data;
  size_t size;
};

struct Version {
  int major, minor;
};

struct Buffer {
  int dtype;
  void* data;
  int64_t rank;
  const int64_t* dims;
};

struct Buffers {
  int64_t count;
  const int* kinds;
  const Sized<Buffer>* const* items;
};

struct Attributes {
  int64_t count;
  const int* kinds;
  const Bytes* const* names;
  const void* const* values;
};

struct NewError {
  const char* message;
  int code;
};

struct Registration {
  Bytes name, platform;
  Handler* earlier_stages[3];
  Handler* execute;
  // These leave out later stages and traits, whose places differ by version.
  void* none[4];
};

struct StreamQuestion {
  void* context;
  void* stream;
};

struct Allocation {
  void* context;
  size_t size, alignment;
  void* data;
};

struct Release {
  void* context;
  size_t size;
  void* data;
};

struct Task {
  void* context;
  void (*function)(void*);
  void* argument;
};

struct ThreadCount {
  void* context;
  int64_t* count;
};

struct Api {
  Sized<Version> version;
  const void* internal;
  Error* (*create_error)(Sized<NewError>*);
  void* unused;
  void (*destroy_error)(Sized<Error*>*);
  Error* (*register_handler)(Sized<Registration>*);
  Error* (*get_stream)(Sized<StreamQuestion>*);
  void* also_unused[4];
  Error* (*allocate)(Sized<Allocation>*);
  Error* (*release)(Sized<Release>*);
  Error* (*schedule)(Sized<Task>*);
  // TensorFlow 2.18 lacks this one.
  Error* (*count_threads)(Sized<ThreadCount>*);
};

// Returns whether a table has all of those functions. A new minor version only
// adds to its end. Early ones may state a size that ends at `get_stream`, and
// have the rest all the same. TensorFlow 2.18's is one of them, and nothing in
// it shows that it lacks `count_threads`, so its calls name their number of
// threads.
inline bool has_all_functions(const Sized<Api>& api) {
  constexpr int kLastThatMayUnderstate = 3;
  const auto [major, minor] = api.fields.version.fields;
  return major == 0 &&
         (api.size >= sizeof api || minor <= kLastThatMayUnderstate);
}

struct Metadata {
  size_t size;
  Sized<Version> version;
  uint32_t traits;
};

struct Extension {
  size_t size;
  int kind;
  const Extension* next;
  Metadata* metadata;
};

struct CallFrame {
  size_t size;
  const Extension* extensions;
  const Sized<Api>* api;
  void* context;
  int stage;
  Sized<Buffers> inputs, outputs;
  Sized<Attributes> attributes;
};

}  // namespace portable::internal::xla::ffi

#endif  // PORTABLE_XLA_FFI_H_
