// Allocates an op's output, on each version of CANN.

#ifndef EXAMPLES_TRITON_ADD_ASCEND_OUTPUT_H_
#define EXAMPLES_TRITON_ADD_ASCEND_OUTPUT_H_

#include <cstddef>
#include <type_traits>

namespace triton_add {

// CANN 9.0 wants the size in bytes too, and 9.1 does not take it.
template <typename Context, typename Tensor>
Tensor* OutputLike(Context& context, const Tensor& x, size_t bytes) {
  const auto allocate = [&](auto&... size)
      -> decltype(context.MallocOutputTensor(0, x.GetShape(), x.GetFormat(),
                                             x.GetDataType(), size...)) {
    return context.MallocOutputTensor(0, x.GetShape(), x.GetFormat(),
                                      x.GetDataType(), size...);
  };
  if constexpr (std::is_invocable_v<decltype(allocate), size_t&>) {
    return allocate(bytes);
  } else {
    return allocate();
  }
}

}  // namespace triton_add

#endif  // EXAMPLES_TRITON_ADD_ASCEND_OUTPUT_H_
