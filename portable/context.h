// What `compute` gets from the framework: threads, scratch memory and shared
// state.

#ifndef PORTABLE_CONTEXT_H_
#define PORTABLE_CONTEXT_H_

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "portable/dtypes.h"
#include "portable/errors.h"
#include "portable/private/executor.h"
#include "portable/tensor.h"
#include "portable/vectorised.h"

namespace portable {

// A Scratch is memory from the framework's allocator. It is aligned to 64
// bytes, is not initialised, and is freed at the end of its scope.
template <typename T>
class Scratch {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 64,
                "Scratch memory holds plain data. Use a std::vector.");

 public:
  Scratch(internal::Executor& executor, int64_t size)
      : executor_(executor), size_(size) {
    check<ResourceExhausted>(uint64_t(size) <= INT64_MAX / sizeof(T),
                             "The op cannot have ", size,
                             " elements of scratch memory.");
    block_ = executor.allocate_scratch(size * sizeof(T));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { executor_.free_scratch(block_); }

  int64_t size() const { return size_; }
  T* data() const& { return static_cast<T*>(block_.data); }
  T* begin() const& { return data(); }
  T* end() const& { return data() + size_; }
  T* data() const&& = delete;   // Keep the Scratch in a variable first.
  T* begin() const&& = delete;  // Keep the Scratch in a variable first.
  T& operator[](int64_t position) const { return data()[position]; }

 private:
  internal::Executor& executor_;
  int64_t size_;
  internal::Block block_;
};

namespace internal {

// The address is computed as an integer, since it may lie past the tensor's
// end.
PORTABLE_INLINE void prefetch_ahead_of(const void* element) {
  __builtin_prefetch(
      reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(element) + 2048));
}

// `out` is one of the inputs, or overlaps none.
template <typename Function, typename Out, typename... In>
PORTABLE_INLINE void transform_range(const Function& shared, int64_t end,
                                     bool prefetch, Out* out, const In*... in) {
  constexpr int64_t kBlock = 64 / sizeof(Out);
  int64_t at = 0;
  // The compiler unrolls a fixed count, and needs no code for what is left.
  for (; at + kBlock <= end; at += kBlock) {
    if (prefetch) (prefetch_ahead_of(in + at), ...);
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < kBlock; ++i) out[at + i] = shared(in[at + i]...);
  }
  for (; at < end; ++at) {
    asm("");  // Vectorising so short a loop would only slow the build.
    out[at] = shared(in[at]...);
  }
}

template <typename... In, typename Function, typename Out, size_t... kIndex>
void transform_erased(const Function& function, int64_t count, bool prefetch,
                      Out* out, [[maybe_unused]] const void* const* in,
                      std::index_sequence<kIndex...>) {
  vectorised_exactly<(kIsFloat16<Out> || ... || kIsFloat16<In>)>([&] {
    transform_range(function, count, prefetch, out,
                    static_cast<const In*>(in[kIndex])...);
  });
}

template <typename T>
inline constexpr CachedType kLoadedType = {
    [](std::string_view bytes) -> void* { return new T(bytes); },
    [](void* value) { delete static_cast<T*>(value); }};

// A library has a FileUse only if its code calls from_file. It is constructed
// as the library loads, before any op is registered.
template <typename T>
struct FileUse {
  __attribute__((constructor(1000))) static void note() { note_use_of_files(); }
};

}  // namespace internal

// Any thread of a parallel_for may use the Context too.
class Context {
 public:
  explicit Context(internal::Executor& executor, internal::Call* call = nullptr)
      : executor_(executor), call_(call) {}

  // Calls body(begin, end) on ranges that cover 0 to `count`, on the
  // framework's threads. `cost` is roughly the number of simple operations for
  // one item, so that a short loop stays on this thread. If `body` throws, the
  // first exception is thrown here, once no thread runs it any more.
  template <typename Body>
  void parallel_for(int64_t count, int64_t cost, const Body& body) const {
    constexpr bool kFits = std::is_invocable_v<const Body&, int64_t, int64_t>;
    static_assert(kFits,
                  "parallel_for's body takes (int64_t begin, int64_t end), and "
                  "is not mutable.");
    if constexpr (kFits) {
      const auto run = [](const void* erased, int64_t begin, int64_t end) {
        (*static_cast<const Body*>(erased))(begin, end);
      };
      internal::parallel_for(executor_, count, cost, run, &body);
    }
  }

  // Sets out[i] = function(in[i]...), threaded and vectorised. Each input is
  // broadcast to the output's shape. It suits a cheap function; give a costly
  // one to parallel_for, which threads shorter loops.
  template <typename Out, typename Function, typename... In>
  void transform(Output<Out> out, const Function& function,
                 View<In>... in) const {
    constexpr bool kFits = std::is_invocable_v<const Function&, const In&...>;
    static_assert(kFits,
                  "transform's function takes one element of each input, and "
                  "is not mutable.");
    if constexpr (kFits) {
      // Prefetching speeds up reads from memory, but slows those from a cache.
      const bool prefetch = out.size() * sizeof(Out) > (1 << 21);
      const auto body = [&](int64_t at, int64_t count,
                            const void* const* from) {
        internal::transform_erased<In...>(function, count, prefetch,
                                          out.data() + at, from,
                                          std::index_sequence_for<In...>());
      };
      const auto run = [](const void* erased, auto... arguments) {
        (*static_cast<decltype(&body)>(erased))(arguments...);
      };
      const internal::Operand operands[] = {
          {&in.shape(), in.data(), sizeof(In)}..., {}};
      internal::transform(executor_, out.shape(), operands, sizeof...(In), run,
                          &body);
    }
  }

  // Returns the T that is built from a file's bytes, as T(std::string_view). It
  // is built again only when the file changes, and all calls and threads share
  // it. The bytes outlive it.
  template <typename T>
  const T& from_file(std::string_view path) const {
    static_cast<void>(&internal::FileUse<T>::note);
    return *static_cast<const T*>(
        internal::load_file(*call_, internal::kLoadedType<T>, path));
  }

  // Does as from_file does, with bytes that the op was given.
  template <typename T>
  const T& from_bytes(std::string_view bytes) const {
    return *static_cast<const T*>(
        internal::load_bytes(*call_, internal::kLoadedType<T>, bytes));
  }

  // Returns the most threads that parallel_for uses.
  int threads() const { return executor_.threads(); }

  template <typename T>
  Scratch<T> scratch(int64_t size) const {
    return Scratch<T>(executor_, size);
  }

 private:
  internal::Executor& executor_;
  internal::Call* call_;
};

}  // namespace portable

#endif  // PORTABLE_CONTEXT_H_
