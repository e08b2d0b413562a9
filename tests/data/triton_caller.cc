// Launches what its arguments name on the simulated GPU, and stops at the first
// error. It prints what the driver is asked to do, as lines of JSON. GPU is the
// compute capability, such as 86, and FAIL names a call that fails.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "examples/triton_add/cc/launch.h"
#include "kernels/mixed.h"
#include "kernels/roomy.h"
#include "portable/cuda/driver.h"
#include "tfop_simulated_controls.h"

using namespace triton_kernels;

namespace {

Stream stream, stream_of_other_context;

const char* Setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

template <typename... Arguments>
int Driver(const char* name, Arguments... arguments) {
  using portable::internal::cuda::DriverFunction;
  return DriverFunction<int(Arguments...)>(name)(arguments...);
}

std::string Hex(std::string_view bytes) {
  constexpr char kDigits[] = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes)
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  return text;
}

int OnCall(const char* function) {
  void* context;
  Driver("cuCtxGetCurrent", &context);
  std::printf(R"({"call": "%s", "has_context": %d})"
              "\n",
              function, context != nullptr);
  return function == std::string(Setting("FAIL", "")) ? 999 : 0;
}

int OnLaunch(const cudaLaunchConfig_t& config,
             const simulated_gpu::MachineCode* code) {
  const dim3 grid = config.gridDim, block = config.blockDim;
  std::printf(R"({"call": "launch", "entry": "%s", "grid": [%u, %u, %u], )"
              R"("block": [%u, %u, %u], "shared": %zu, "is_on_stream": %d, )"
              R"("parameters": "%s", "code": "%s"})"
              "\n",
              std::string(code->entry).c_str(), grid.x, grid.y, grid.z, block.x,
              block.y, block.z, config.dynamicSmemBytes,
              config.stream == stream, Hex(code->parameters).c_str(),
              Hex(code->image).c_str());
  return 0;
}

// Some tests have no driver, and this then does nothing.
void SetUpDriver() {
  std::string reason;
  const auto find_controls = reinterpret_cast<simulated_gpu::Controls* (*)()>(
      portable::internal::cuda::find_in_driver("tfop_simulated_controls",
                                               reason));
  if (!find_controls) return;
  void* context;
  Driver("cuStreamCreate", &stream);
  Driver("cuCtxCreate_v2", &context);
  Driver("cuStreamCreate", &stream_of_other_context);
  Driver("cuCtxPopCurrent_v2", &context);

  simulated_gpu::Controls& controls = *find_controls();
  controls.capability = std::atoi(Setting("GPU", "80"));
  controls.most_shared_bytes = std::atoi(Setting("SHARED", "100000"));
  controls.on_call = OnCall;
  controls.on_launch = OnLaunch;
}

void Check(const Status& status) {
  if (status.ok()) return;
  std::printf(R"({"call": "error", "message": "%s"})"
              "\n",
              status.message());
  std::exit(1);
}

void Add(Stream on, int64_t size, uintptr_t x = 0x1000) {
  Check(triton_add::Launch(on, (const float*)x, (const float*)0x2000,
                           (float*)0x3000, size));
}

void AddOnThreads() {
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    Stream own;
    Driver("cuStreamCreate", &own);
    thread = std::thread([own] { Add(own, 1); });
  }
  for (std::thread& thread : threads) thread.join();
}

void Mixed(Grid grid) {
  Check(mixed(stream, grid, -3, (BFloat16*)0x1000, 1.5f, 7,
              (const int64_t*)0x2000, 300, -2.25, true, 9));
}

}  // namespace

int main(int argc, char** argv) {
  SetUpDriver();
  for (const std::string step : std::vector<char*>(argv + 1, argv + argc)) {
    if (step == "add") Add(stream, (int64_t{1} << 33) + 1);
    if (step == "unaligned") Add(stream, 5, 0x1004);
    if (step == "empty") Add(stream, 0);
    if (step == "other_context") Add(stream_of_other_context, 5);
    if (step == "reset") Driver("cuDevicePrimaryCtxReset_v2");
    if (step == "threads") AddOnThreads();
    if (step == "mixed") Mixed({2, 3, 4});
    if (step == "tall") Mixed({1, 65536});
    if (step == "wide") Mixed({(int64_t{1} << 32) + 1});
    if (step == "roomy") Check(roomy(stream, {}, (Float16*)0x1000, 3));
  }
}
