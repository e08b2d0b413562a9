// The functions that Python calls to run these ops in PyTorch.

#include "portable/private/serialization.h"
#include "portable/torch/adapter.h"

namespace portable::internal {
namespace torch {
namespace {

void* find(const char* library, const std::string& name) {
  void* function = find_address(library, name.c_str());
  check(function != nullptr, "PyTorch's library has no function ", name, ".");
  return function;
}

void find_functions(const char* library, const char* for_cuda) {
#define PORTABLE_FIND(name, ...) \
  api.name = reinterpret_cast<decltype(api.name)>(find(library, #name));
  PORTABLE_TORCH_FUNCTIONS(PORTABLE_FIND)
  const auto number = [&](const std::string& name) {
    return reinterpret_cast<int32_t (*)()>(
        find(library, "aoti_torch_" + name))();
  };
  api.cpu = number("device_type_cpu");
  api.cuda = number("device_type_cuda");
  api.strided = number("layout_strided");
  for (int i = 1; i < int(DType::kString); ++i) {
    api.dtypes[i] = number(std::string("dtype_") + name_of(DType(i)));
  }
  if (!*(library = for_cuda)) return;
  PORTABLE_TORCH_CUDA_FUNCTIONS(PORTABLE_FIND)
#undef PORTABLE_FIND
}

}  // namespace
}  // namespace torch

void accept_op(const OpInfo&, int) noexcept {}

void refuse_op(const OpInfo& op, const char* reason) noexcept {
  say_left_out(op, reason);
}

// Takes the paths of PyTorch's libraries, of which the second may be empty.
PORTABLE_EXPORT void portable_torch_start(const char* library,
                                          const char* for_cuda,
                                          Reply reply) noexcept {
  reply_with(reply,
             [&](Serialized&) { torch::find_functions(library, for_cuda); });
}

// Makes the op the kernel of `space`::`name`, for as long as the process runs.
PORTABLE_EXPORT void portable_torch_register(const char* op, const char* space,
                                             const char* name,
                                             Reply reply) noexcept {
  using torch::api;
  reply_with(reply, [&](Serialized&) {
    torch::Kernel* kernel =
        torch::kernel_of_slot(slot_of(require_op(op).names.op));
    torch::Handle owner;
    check(!api.aoti_torch_library_init_impl(space, "CompositeExplicitAutograd",
                                            "", 0, &owner) &&
              !api.torch_library_impl(owner, name, kernel, torch::kVersion),
          "PyTorch refuses the kernel of ", op, ".");
  });
}

PORTABLE_EXPORT void portable_torch_release_state(int64_t first,
                                                  int64_t second) noexcept {
  release_state({{first, second}});
}

}  // namespace portable::internal
