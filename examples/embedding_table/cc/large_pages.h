// Memory in large pages. Reads from all over a large table would otherwise
// spend most of their time on finding each page.

#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstddef>
#include <memory>
#include <new>

namespace embedding_table {

inline constexpr size_t kLargePage = 1 << 21;

template <typename T>
struct LargePages {
  using value_type = T;

  LargePages() = default;
  template <typename Other>
  LargePages(LargePages<Other>) {}
  bool operator==(LargePages) const { return true; }
  bool operator!=(LargePages) const { return false; }

  static T* allocate(size_t count) {
    const size_t bytes = count * sizeof(T);
#ifdef __linux__
    if (bytes >= kMapped) {
      void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (memory == MAP_FAILED) throw std::bad_alloc();
      madvise(memory, bytes, MADV_HUGEPAGE);
      return static_cast<T*>(memory);
    }
#endif
    return static_cast<T*>(operator new(bytes));
  }

  static void deallocate(T* memory, [[maybe_unused]] size_t count) {
#ifdef __linux__
    if (count * sizeof(T) >= kMapped) {
      munmap(memory, count * sizeof(T));
      return;
    }
#endif
    operator delete(memory);
  }

 private:
  // From this size on, what is freed goes back to the system at once.
  static constexpr size_t kMapped = 1 << 16;
};

template <typename T>
struct FreeLargeArray {
  void operator()(T* memory) const { LargePages<T>::deallocate(memory, count); }
  size_t count;
};

template <typename T>
using LargeArray = std::unique_ptr<T[], FreeLargeArray<T>>;

template <typename T>
LargeArray<T> make_large_array(size_t count) {
  return {LargePages<T>::allocate(count), {count}};
}

}  // namespace embedding_table
