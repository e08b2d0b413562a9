// Tells ThreadSanitizer of the order that TensorFlow imposes on an op's code.
//
// TensorFlow is not instrumented, so the sanitizer cannot see it hand work to a
// thread, wait for one or take a lock, and would report each of those as a
// race. --config=tsan links this file, itself not instrumented, into the op. It
// redirects some of the library's calls to others, which it finds by patterns,
// as their names differ from one TensorFlow to the next.

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <utility>

extern "C" {
void __tsan_acquire(void*);
void __tsan_release(void*);
void __tsan_read_range_pc(void*, unsigned long, void* code);
void __tsan_write_range_pc(void*, unsigned long, void* code);
// Orders all that any thread has done so far before what this one does next.
void __tsan_java_finalize();
[[gnu::visibility("hidden")]] extern const ElfW(Ehdr) __ehdr_start;
}

namespace {

// Each of the redirected functions takes and returns only what fits in these.
struct Result {
  void *first, *second;
};
using Function = Result (*)(void*, void*, void*, void*, void*, void*);

enum class Role { kNone, kEntry, kExit, kCopy, kFill, kLock, kWait };

struct Slot {
  Role role;
  Function real;
};
constexpr int kSlots = 64;
Slot slots[kSlots];
thread_local int depth;  // Of the op's own functions.

Result Call(const Slot& slot, void* caller, void* a, void* b, void* c, void* d,
            void* e, void* f) {
  const auto size = reinterpret_cast<uintptr_t>(c);
  // TensorFlow calls a kernel or a shard only once its data is ready.
  if (slot.role == Role::kEntry && depth++ == 0) __tsan_java_finalize();
  if (slot.role == Role::kExit && depth > 0) --depth;
  // The sanitizer is told to overlook these, as TensorFlow calls them too.
  if (slot.role == Role::kCopy) __tsan_read_range_pc(b, size, caller);
  if (slot.role == Role::kCopy || slot.role == Role::kFill)
    __tsan_write_range_pc(a, size, caller);
  if (slot.role == Role::kLock) __tsan_release(a);
  const Result result = slot.real(a, b, c, d, e, f);
  if (slot.role == Role::kLock) __tsan_acquire(a);
  if (slot.role == Role::kWait) __tsan_java_finalize();
  return result;
}

template <int kSlot>
Result CallSlot(void* a, void* b, void* c, void* d, void* e, void* f) {
  return Call(slots[kSlot], __builtin_return_address(0), a, b, c, d, e, f);
}

template <int... kSlot>
Function StandIn(int slot, std::integer_sequence<int, kSlot...>) {
  static constexpr Function kAll[] = {CallSlot<kSlot>...};
  return kAll[slot];
}

Role RoleOf(const char* name) {
  const auto is = [&](const char* other) { return !std::strcmp(name, other); };
  const auto has = [&](std::initializer_list<const char*> parts) {
    for (const char* part : parts) {
      if (std::strstr(name, part)) return true;
    }
    return false;
  };
  if (is("__tsan_func_entry")) return Role::kEntry;
  if (is("__tsan_func_exit")) return Role::kExit;
  if (is("memcpy") || is("memmove")) return Role::kCopy;
  if (is("memset")) return Role::kFill;
  if (!has({"_ZN4absl", "_ZNK4absl", "_ZN3tsl", "_ZN10tensorflow"}))
    return Role::kNone;
  if (has({"5ShardE", "7Sharder2Do", "ParallelFor", "TransformRange",
           "7CondVar", "18condition_variable", "12Notification",
           "15BlockingCounter"})) {
    return Role::kWait;
  }
  return has({"5Mutex", "tsl5mutex"}) ? Role::kLock : Role::kNone;
}

// The library is linked with -z now, so its table of calls is filled in.
[[gnu::constructor(101)]] void Redirect() {
  const auto base = reinterpret_cast<uintptr_t>(&__ehdr_start);
  const auto tag = [](int wanted) {
    const ElfW(Dyn)* entry = _DYNAMIC;
    while (entry->d_tag != wanted && entry->d_tag != DT_NULL) ++entry;
    return entry->d_un.d_ptr;
  };
  const auto* calls = reinterpret_cast<const ElfW(Rela)*>(tag(DT_JMPREL));
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(tag(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(tag(DT_STRTAB));
  const uintptr_t page = getpagesize();
  int used = 0;
  for (size_t i = 0; i < tag(DT_PLTRELSZ) / sizeof(*calls) && used < kSlots;
       ++i) {
    const ElfW(Sym) & symbol = symbols[ELF64_R_SYM(calls[i].r_info)];
    const Role role = RoleOf(names + symbol.st_name);
    if (role == Role::kNone || symbol.st_shndx != SHN_UNDEF) continue;
    const uintptr_t address = base + calls[i].r_offset;
    mprotect(reinterpret_cast<void*>(address / page * page), page,
             PROT_READ | PROT_WRITE);
    Function& target = *reinterpret_cast<Function*>(address);
    slots[used] = {role, target};
    target = StandIn(used++, std::make_integer_sequence<int, kSlots>());
  }
}

}  // namespace
