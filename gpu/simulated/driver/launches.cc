// Refuses the launches that a GPU refuses, queues the others, and gives an op's
// library the table of the driver's functions.

#include <unwind.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "gpu/simulated/driver/copies.h"
#include "gpu/simulated/driver/device.h"
#include "gpu/simulated/driver/grid.h"

namespace simulated_gpu {
namespace {

struct Kernel {
  const void* address = nullptr;
  int most_threads = kMostBlockThreads;
};

thread_local Grid* grid = nullptr;
// While this is set, a kernel only describes itself here.
thread_local Kernel* described = nullptr;

std::mutex mutex;
auto& opted_in_bytes = *new std::map<const void*, size_t>;

Grid& running_grid() {
  if (grid) return *grid;
  fail(kUnsupported, "A kernel is called with no launch, as a plain function.");
}

bool enter_kernel(int most_threads) {
  if (!described) return running_grid(), true;
  *described = {_Unwind_FindEnclosingFunction(__builtin_return_address(0)),
                most_threads};
  return false;
}

Kernel describe(const Closure& closure) {
  Kernel kernel;
  if (controls.is_part_of_the_cpu) return kernel;  // It has no enter_kernel.
  described = &kernel;
  closure.run(closure.data);
  described = nullptr;
  return kernel;
}

int most_threads_of(const Closure& closure) {
  const Kernel kernel = describe(closure);
  closure.destroy(closure.data);
  return kernel.most_threads;
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  if (bytes < 0 || bytes > controls.most_shared_bytes) {
    return cudaErrorInvalidValue;
  }
  const std::lock_guard lock(mutex);
  opted_in_bytes[kernel] = bytes;
  return cudaSuccess;
}

// Returns the most shared memory that the kernel may use, static and dynamic.
size_t check_launch(const Launch& launch) {
  if (launch.has_function_pointer) {
    fail("host function in a kernel",
         "A kernel's argument points to a function of the host, which a GPU "
         "cannot call. Pass a struct that has an operator() in its place.");
  }
  const Kernel kernel = describe(launch.closure);
  const std::lock_guard lock(mutex);
  const auto opted = opted_in_bytes.find(kernel.address);
  const bool has_opted = opted != opted_in_bytes.end();
  const size_t most_dynamic = has_opted ? opted->second : kMostSharedBytes;
  const auto [blocks, threads, shared_bytes, stream] = launch.config;
  std::string problem;
  if (!blocks.x || !blocks.y || !blocks.z || !threads.x || !threads.y ||
      !threads.z) {
    problem = "No size may be 0, so return early when a tensor is empty.";
  } else if (std::max(threads.x, threads.y) > kMostBlockThreads ||
             threads.z > 64 || volume(threads) > kMostBlockThreads) {
    problem = "A block has at most 1024 threads, and 64 along z.";
  } else if (blocks.x > INT32_MAX || std::max(blocks.y, blocks.z) > 65535) {
    problem = "A grid has under 2^31 blocks along x, and 65536 along y and z.";
  } else if (volume(threads) > uint64_t(kernel.most_threads)) {
    problem = "Its __launch_bounds__ allow " +
              std::to_string(kernel.most_threads) + " threads in a block.";
  } else if (shared_bytes > most_dynamic) {
    problem = "It may have " + std::to_string(most_dynamic) + " bytes. " +
              kHowToOptIn;
  } else {
    return has_opted ? controls.most_shared_bytes : kMostSharedBytes;
  }
  fail(kBadLaunch,
       "A kernel is launched with (%u, %u, %u) blocks of (%u, %u, %u) threads, "
       "and %zu bytes of shared memory. %s",
       blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z,
       shared_bytes, problem.c_str());
}

// Sanitizers cannot follow a switch of stacks, so this starts no fiber.
void run_as_part_of_the_cpu(const Launch& launch) {
  Registers& registers = *launch.registers;
  const dim3 blocks = registers.grid_size = launch.config.gridDim;
  const dim3 threads = registers.block_size = launch.config.blockDim;
  for (uint64_t block = 0; block < volume(blocks); ++block) {
    registers.block = position_in(blocks, block);
    for (uint64_t thread = 0; thread < volume(threads); ++thread) {
      registers.thread = position_in(threads, thread);
      launch.closure.run(launch.closure.data);
    }
  }
}

cudaError_t launch(const Launch& launch) {
  if (grid) fail(kUnsupported, "A kernel launches another kernel.");
  refuse_default(launch.config.stream, "A kernel is launched");
  const size_t most_shared_bytes = check_launch(launch);
  if (const int error =
          controls.on_launch ? controls.on_launch(launch.config, nullptr) : 0) {
    launch.closure.destroy(launch.closure.data);
    return cudaError_t(error);
  }
  enqueue(launch.config.stream, "a kernel", [launch, most_shared_bytes] {
    if (controls.is_part_of_the_cpu) {
      run_as_part_of_the_cpu(launch);
    } else {
      Grid started(launch, most_shared_bytes);
      grid = &started;
      started.run();
      grid = nullptr;
    }
    launch.closure.destroy(launch.closure.data);
  });
  return cudaSuccess;
}

void access(const void* address, size_t bytes, Access kind, const void* site) {
  if (grid) return grid->access(address, bytes, kind, site);
  check_host_access(range_of(address, bytes));
}

void index_out_of_bounds() {
  if (!grid) return;
  fail(kOutOfBounds, "A kernel's index is outside a shared or a local array.");
}

void misaligned(const void* address) {
  if (grid) fail_for_misalignment(address);
}

void declare(const volatile void* variable, size_t bytes) {
  declare_shared(variable, bytes);
  if (grid) grid->see_new_shared_variable();
}

void note_allocation(const void* memory, size_t bytes) {
  if (grid) note_kernels_allocation(range_of(memory, bytes));
}

void begin_atomic(const void* address, size_t bytes, void* old_value,
                  bool is_conditional) {
  running_grid().begin_atomic(address, bytes, old_value, is_conditional,
                              __builtin_return_address(0));
}

void end_atomic(void* address, size_t bytes, const void* new_value) {
  running_grid().end_atomic(address, bytes, new_value);
}

void fence() { running_grid().fence(); }

int meet_block(bool vote) {
  return running_grid().before_waiting().meet_block(vote);
}

unsigned meet_warp(unsigned mask, uint64_t value,
                   uint64_t (&values)[kWarpSize]) {
  return running_grid().before_waiting().meet_warp(mask, value, values);
}

unsigned active_lanes() {
  return running_grid().before_waiting().active_lanes();
}

void fail_with(const char* kind, const char* message) {
  fail(kind, "%s", message);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Driver* tfop_simulated_attach(
    const void* inside) {
  static const Range stacks = fiber_stacks();
  static const Driver driver = {launch,          enter_kernel,
                                most_threads_of, allow_shared_bytes,
                                declare,         note_allocation,
                                stacks.begin,    stacks.end - stacks.begin,
                                access,          index_out_of_bounds,
                                misaligned,      begin_atomic,
                                end_atomic,      fence,
                                meet_block,      meet_warp,
                                active_lanes,    fail_with};
  note_op_library(inside);
  return &driver;
}

Controls* tfop_simulated_controls() { return &controls; }

// tfop.testing calls this.
extern "C" [[gnu::visibility("default")]] void tfop_simulated_settle() {
  settle();
}

}  // namespace simulated_gpu
