// The parts of a launch that need no CUDA compiler.

#include "portable/gpu_context.h"
#include "portable/private/broadcast_axes.h"

namespace portable::internal::cuda {

bool check_grid(const Grid& grid) {
  const auto [blocks, threads, shared_bytes] = grid;
  if (!blocks.x || !blocks.y || !blocks.z) return false;
  const auto fits = [](Extent size, Extent most) {
    return 0 < size.x && size.x <= most.x && 0 < size.y && size.y <= most.y &&
           0 < size.z && size.z <= most.z;
  };
  check<Internal>(
      fits(blocks, {INT32_MAX, 65535, 65535}) &&
          fits(threads, {1024, 1024, 64}) &&
          threads.x * threads.y * threads.z <= 1024 && shared_bytes >= 0,
      "The op has a bad launch size: (", blocks.x, ", ", blocks.y, ", ",
      blocks.z, ") blocks of (", threads.x, ", ", threads.y, ", ", threads.z,
      ") threads, with ", shared_bytes,
      " shared bytes. CUDA allows under 2^31 blocks along x, under 2^16 along "
      "y and z, and 1 to 1024 threads in a block, with at most 64 along z.");
  return true;
}

void fail_to_launch(int error, const char* description) {
  constexpr int kOldDriver = 35, kNoKernelImage = 209;
  throw Internal(
      "The op cannot launch its CUDA kernel: ", description, ".",
      error == kNoKernelImage
          ? " Add this GPU to TF_CUDA_COMPUTE_CAPABILITIES, and build again."
      : error == kOldDriver
          ? " Upgrade NVIDIA's driver, or build with an older CUDA."
          : "");
}

Strides strides_of(const Shape& in, const Shape& out) {
  Strides strides = {};
  for (const auto [size, step] : broadcast_axes(in, out)) {
    check<Unimplemented>(strides.axes < Strides::kMostAxes,
                         "A GPU cannot broadcast ", in, " to ", out,
                         ". Use tf.broadcast_to.");
    strides.sizes[strides.axes] = size;
    strides.steps[strides.axes++] = step;
  }
  return strides.axes ? strides : Strides{1, {out.size()}, {1}};
}

}  // namespace portable::internal::cuda
