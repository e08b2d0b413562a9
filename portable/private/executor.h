// What a running op asks of its framework. Each adapter implements Executor.

#ifndef PORTABLE_PRIVATE_EXECUTOR_H_
#define PORTABLE_PRIVATE_EXECUTOR_H_

#include <cstdint>
#include <string_view>

#include "portable/shape.h"

struct CUstream_st;  // A cudaStream_t points to one.

namespace portable::internal {

// A string tensor's data is an array of std::string_view for an input, and of
// std::string for an output. The adapter converts them.
struct Buffer {
  void* data = nullptr;
  int64_t size = 0;
  Shape shape;
  // These are the elements of an input that decides a shape, if any is known.
  const Dim* values = nullptr;
  bool is_allocated = false;  // Only an output sets this.
};

struct Block {
  void* data;
  void* handle;  // The Executor may keep anything here.
};

// A Token names a state in this process. A framework holds it as a tensor of
// two int64, and takes over memory only if that is aligned so.
struct alignas(64) Token {
  int64_t numbers[2];
};

// The state ends once no call uses it any more.
void release_state(const Token& token) noexcept;

// An Executor serves one call of an op. Its functions report failure by
// throwing. An index counts tensors, so a list takes one for each of its items.
class Executor {
 public:
  // Appends the input's dimensions to `shape`, and returns its data.
  virtual void* input(int index, Shape& shape) = 0;
  // The shape is known and valid, and has `size` elements.
  virtual void* allocate_output(int index, const Shape& shape,
                                int64_t size) = 0;

  // Gives an output the token of a new state. By default it is a plain tensor,
  // and Python releases the state.
  virtual void give_token(int index, const Token& token);
  // Both places lie on the device that runs the op.
  virtual void copy(void* to, const void* from, int64_t bytes);

  // Returns null unless the GPU kernel is to run, and never a default stream.
  virtual CUstream_st* gpu_stream() { return nullptr; }

  // Any thread may call the rest. Scratch memory lies on the device that runs
  // the op. By default, it is malloc's.
  virtual Block allocate_scratch(int64_t bytes);
  virtual void free_scratch(Block block) noexcept;
  // Returns how many threads may work at once, counting the caller.
  virtual int threads() = 0;
  // Has up to that many call task(argument), and waits for them. Returns false
  // if the framework lends its threads through `schedule`.
  virtual bool run_together(int, void (*)(void*), void*) { return false; }
  // Has another thread call task(argument), perhaps after the op has ended.
  virtual void schedule(void (*task)(void*), void* argument) = 0;

 protected:
  ~Executor() = default;
};

struct Call;

const Buffer& allocate_dynamic_output(Call& call, int index,
                                      const Shape& shape);

using RangeFunction = void (*)(const void* body, int64_t begin, int64_t end);

void parallel_for(Executor& executor, int64_t count, int64_t cost,
                  RangeFunction run, const void* body);

// In this mode for tests, parallel_for splits even a short or cheap loop.
// Returns the earlier setting. PORTABLE_SPLIT=fine turns it on from the start.
bool set_fine_split(bool on);

// An Operand is an input of a transform.
struct Operand {
  const Shape* shape;
  const void* data;
  int element_bytes;
};
// Sets `count` elements of the output, from `at`. Each of `in` points to as
// many elements of an input.
using TransformFunction = void (*)(const void* body, int64_t at, int64_t count,
                                   const void* const* in);

void transform(Executor& executor, const Shape& out, const Operand* in,
               int inputs, TransformFunction run, const void* body);

// This stands for a class of the author's that is built from bytes. Two are the
// same class if they have the same address.
struct CachedType {
  void* (*create)(std::string_view bytes);
  void (*destroy)(void* value);
};

void note_use_of_files() noexcept;
const void* load_file(Call& call, const CachedType& type,
                      std::string_view path);
const void* load_bytes(Call& call, const CachedType& type,
                       std::string_view bytes);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_EXECUTOR_H_
