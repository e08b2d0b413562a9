// A kernel may call new and malloc. It gets the CPU's memory here, so the
// driver must learn of it.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_HEAP_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_HEAP_H_

#pragma GCC system_header

// The assembler sends this source's calls of `symbol` to the function.
// clang-format off
#define TFOP_ALLOCATOR(symbol, throws, allocate) \
  static void* tfop_##symbol(size_t bytes) asm("tfop_" #symbol); \
  __attribute__((used, no_sanitize("thread"))) static void* tfop_##symbol(size_t bytes) { \
    void* const memory = allocate; \
    if (!memory && bytes && throws) throw std::bad_alloc(); \
    if (simulated_gpu::driver) simulated_gpu::driver->note_allocation(memory, bytes); \
    return memory; \
  } \
  asm(".set " #symbol ", tfop_" #symbol);
TFOP_ALLOCATOR(malloc, false, calloc(1, bytes))
TFOP_ALLOCATOR(_Znwm, true, operator new(bytes, std::nothrow))
TFOP_ALLOCATOR(_Znam, true, operator new[](bytes, std::nothrow))
#undef TFOP_ALLOCATOR
// clang-format on

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_HEAP_H_
