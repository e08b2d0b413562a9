// The part of PyTorch's stable C interface that the adapter calls. A library
// finds these functions as it is loaded, so its build needs no PyTorch.

#ifndef PORTABLE_TORCH_C_API_H_
#define PORTABLE_TORCH_C_API_H_

#include <cstddef>
#include <cstdint>

#include "portable/dtypes.h"

namespace portable::internal::torch {

// A tensor, a list or a string is a pointer, which its receiver must delete.
using Handle = void*;
using Kernel = void(Handle* stack, uint64_t inputs, uint64_t outputs);
using Task = void(int64_t begin, int64_t end, void* argument);
static_assert(sizeof(Handle) == sizeof(uint64_t));

// It tells a later PyTorch to pass values as 2.10 does.
inline constexpr uint64_t kVersion = 0x020A000000000000;

// Each returns 0 if it succeeds.
#define PORTABLE_TORCH_FUNCTIONS(X)                                          \
  X(aoti_torch_check, bool, const char*, const char*, uint32_t, const char*) \
  X(aoti_torch_copy_, Handle to, Handle from, int32_t is_asynchronous)       \
  X(aoti_torch_delete_tensor_object, Handle)                                 \
  X(aoti_torch_empty_strided, int64_t rank, const int64_t* sizes,            \
    const int64_t* strides, int32_t dtype, int32_t kind, int32_t index,      \
    Handle*)                                                                 \
  X(aoti_torch_get_device_index, Handle, int32_t*)                           \
  X(aoti_torch_get_device_type, Handle, int32_t*)                            \
  X(aoti_torch_get_dim, Handle, int64_t*)                                    \
  X(aoti_torch_get_dtype, Handle, int32_t*)                                  \
  X(aoti_torch_get_layout, Handle, int32_t*)                                 \
  X(aoti_torch_get_sizes, Handle, int64_t**)                                 \
  X(aoti_torch_is_contiguous, Handle, bool*)                                 \
  X(aoti_torch_library_init_impl, const char* space, const char* key,        \
    const char* file, uint32_t line, Handle*)                                \
  X(torch_delete_list, Handle)                                               \
  X(torch_delete_string, Handle)                                             \
  X(torch_get_const_data_ptr, Handle, void**)                                \
  X(torch_get_num_threads, uint32_t*)                                        \
  X(torch_library_impl, Handle, const char* op, Kernel*, uint64_t version)   \
  X(torch_list_get_item, Handle, size_t, Handle*)                            \
  X(torch_list_push_back, Handle, Handle)                                    \
  X(torch_list_size, Handle, size_t*)                                        \
  X(torch_new_list_reserve_size, size_t, Handle*)                            \
  X(torch_parallel_for, int64_t begin, int64_t end, int64_t grain, Task*,    \
    void* argument)                                                          \
  X(torch_string_c_str, Handle, const char**)

// Only a PyTorch that is built for CUDA has these.
#define PORTABLE_TORCH_CUDA_FUNCTIONS(X)                  \
  X(aoti_torch_create_cuda_guard, int32_t index, Handle*) \
  X(aoti_torch_delete_cuda_guard, Handle)                 \
  X(aoti_torch_get_current_cuda_stream, int32_t index, void**)

struct Api {
#define PORTABLE_MEMBER(name, ...) int32_t (*name)(__VA_ARGS__);
  PORTABLE_TORCH_FUNCTIONS(PORTABLE_MEMBER)
  PORTABLE_TORCH_CUDA_FUNCTIONS(PORTABLE_MEMBER)
#undef PORTABLE_MEMBER

  // These are PyTorch's numbers. Those of the dtypes are in the order of DType.
  int32_t cpu, cuda, strided, dtypes[int(DType::kString)];
};

// library.cc fills this in, before it registers a kernel.
inline Api api;

}  // namespace portable::internal::torch

#endif  // PORTABLE_TORCH_C_API_H_
