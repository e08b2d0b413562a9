// An op that doubles its input, with the fault that its attribute names.

#include <string>

#include "portable/gpu.h"

namespace op = portable;

namespace gpu_faults {

__global__ void twice(const float* x, float* y, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) y[i] = 2 * x[i];
}

__global__ void overrun_shared(float* y, bool is_dynamic) {
  __shared__ float fixed[8];
  extern __shared__ float dynamic[];
  if (is_dynamic)
    dynamic[threadIdx.x] = 1;
  else
    fixed[threadIdx.x] = 1;
  __syncthreads();
  if (threadIdx.x == 0) y[0] = fixed[0];
}

__global__ void load_vector(const float* x, float* y) {
  y[0] = reinterpret_cast<const float4*>(x)->w;
}

__global__ void wait_apart() {
  if (threadIdx.x)
    __syncwarp();
  else
    __syncthreads();
}

// One thread after another, this gives the right result.
__global__ void skip_a_barrier(const float* x, float* y, int size) {
  __shared__ float factor;
  if (threadIdx.x == 0) factor = 2;
  for (int i = threadIdx.x; i < size; i += blockDim.x) y[i] = factor * x[i];
}

struct Faulty {
  std::string fault;

  static op::Shape shape(const op::Shape& x) { return x; }

  static void compute(op::Input<float> x, op::Output<float> y) {
    for (int64_t i = 0; i < x.size(); ++i) y[i] = 2 * x[i];
  }

  void compute_gpu(op::GpuContext& gpu, op::Input<float> x,
                   op::Output<float> y) const {
    const cudaStream_t stream = gpu.stream();
    const int size = x.size(), blocks = (size + 31) / 32;
    if (size == 0 && fault != "empty_grid") return;
    float first = 0;
    if (fault == "default_stream") {
      twice<<<blocks, 32>>>(x.data(), y.data(), size);
    } else if (fault == "other_stream" || fault == "other_stream_with_events") {
      run_on_other_stream(stream, x, y, fault != "other_stream");
    } else if (fault == "overrun") {
      twice<<<blocks, 32, 0, stream>>>(x.data(), y.data(), size + 1);
    } else if (fault == "one_block") {
      twice<<<1, 256, 0, stream>>>(x.data(), y.data(), size);
    } else if (fault == "race") {
      skip_a_barrier<<<1, 256, 0, stream>>>(x.data(), y.data(), size);
    } else if (fault == "large_block") {
      twice<<<1, 2048, 0, stream>>>(x.data(), y.data(), size);
    } else if (fault == "checked_large_block") {
      gpu.launch(twice, {1, 2048}, x.data(), y.data(), size);
    } else {
      twice<<<blocks, 32, 0, stream>>>(x.data(), y.data(), size);
    }
    if (fault == "writes_input")
      gpu.set_to_zero(const_cast<float*>(x.data()), size);
    if (fault == "host_read") op::check(x[0] != 7, "It is 7.");
    // The C library reads it, where the compiler has added no check.
    if (fault == "library_read")
      op::check(atoi((const char*)x.data()) != 7, "It is 7.");
    if (fault == "host_pointer")
      twice<<<1, 1, 0, stream>>>(&first, y.data(), 1);
    if (fault == "shared") overrun_shared<<<1, 9, 0, stream>>>(y.data(), false);
    if (fault == "dynamic_shared")
      overrun_shared<<<1, 9, 32, stream>>>(y.data(), true);
    if (fault == "misaligned")
      load_vector<<<1, 1, 0, stream>>>(x.data() + 1, y.data());
    if (fault == "deadlock") wait_apart<<<1, 2, 0, stream>>>();
    if (fault == "no_wait_for_pinned") {
      float* pinned;
      cudaMallocHost(&pinned, 4);
      cudaMemcpyAsync(pinned, y.data(), 4, cudaMemcpyDeviceToHost, stream);
      op::check(*pinned != 7, "It is 7.");
    }
    if (fault == "blocking_copy")
      cudaMemcpy(&first, y.data(), 4, cudaMemcpyDeviceToHost);
    if (fault == "no_wait" || fault == "wait" || fault == "forgotten_copy") {
      cudaMemcpyAsync(&first, y.data(), 4, cudaMemcpyDeviceToHost, stream);
      if (fault == "wait") cudaStreamSynchronize(stream);
      if (fault != "forgotten_copy") op::check(first == first, "It is NaN.");
    }
  }

  static void run_on_other_stream(cudaStream_t stream, op::Input<float> x,
                                  op::Output<float> y, bool is_ordered) {
    cudaStream_t other;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreate(&event);
    const auto order = [&](cudaStream_t earlier, cudaStream_t later) {
      cudaEventRecord(event, earlier);
      if (is_ordered) cudaStreamWaitEvent(later, event);
    };
    order(stream, other);
    twice<<<(x.size() + 31) / 32, 32, 0, other>>>(x.data(), y.data(), x.size());
    order(other, stream);
    cudaEventDestroy(event);
    cudaStreamDestroy(other);
  }
};

constexpr auto kFaulty = op::Op<Faulty>("Faulty").inputs("x").outputs("y").attr(
    "fault", &Faulty::fault);
PORTABLE_OP(kFaulty);
PORTABLE_GPU_KERNEL(kFaulty);

struct FalselyCapturable : Faulty {
  static void compute_gpu(op::GpuContext& gpu, op::Input<float>,
                          op::Output<float>) {
    gpu.scratch<float>(1);
  }
};

constexpr auto kFalselyCapturable =
    op::Op<FalselyCapturable>("FalselyCapturable")
        .inputs("x")
        .outputs("y")
        .capturable();
PORTABLE_OP(kFalselyCapturable);
PORTABLE_GPU_KERNEL(kFalselyCapturable);

}  // namespace gpu_faults
