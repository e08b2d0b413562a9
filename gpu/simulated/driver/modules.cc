// Machine code loads, so that its launch can be refused by name. A program of
// XLA's that only calls custom ops has no launch, and needs just its constants.

#include <cxxabi.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "gpu/simulated/driver/copies.h"
#include "gpu/simulated/driver/device.h"
#include "gpu/simulated/driver/memory.h"

using namespace simulated_gpu;

namespace {

constexpr int kInvalidHandle = 400, kNotFound = 500;

std::mutex mutex;
auto& kernel_names = *new std::map<const void*, const char*>;

// `name` may be mangled.
[[noreturn]] void refuse(const char* name) {
  const char* readable = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  fail("a kernel in machine code",
       "The kernel %.300s is launched, but only an op that is built for the "
       "simulated GPU runs here. Leave TensorFlow's own ops out of "
       "tf.device(\"GPU\"), or put them under tf.device(\"CPU\").",
       readable ? readable : name);
}

// An image is a cubin, or else text.
std::string_view whole(const char* image) {
  if (std::strncmp(image, ELFMAG, SELFMAG)) return image;
  const auto& file = *reinterpret_cast<const Elf64_Ehdr*>(image);
  return {image, std::max(file.e_phoff + file.e_phnum * file.e_phentsize,
                          file.e_shoff + file.e_shnum * file.e_shentsize)};
}

struct Module {
  explicit Module(const char* image) {
    if (controls.on_launch) code = whole(image);
    if (std::strncmp(image, ELFMAG, SELFMAG)) return;
    const auto& file = *reinterpret_cast<const Elf64_Ehdr*>(image);
    const auto* sections =
        reinterpret_cast<const Elf64_Shdr*>(image + file.e_shoff);
    for (const auto* table = sections; table < sections + file.e_shnum;
         ++table) {
      if (table->sh_type != SHT_SYMTAB) continue;
      const auto* symbols =
          reinterpret_cast<const Elf64_Sym*>(image + table->sh_offset);
      const char* names = image + sections[table->sh_link].sh_offset;
      for (size_t i = 0; i < table->sh_size / sizeof *symbols; ++i) {
        const Elf64_Sym& symbol = symbols[i];
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT ||
            symbol.st_shndx >= file.e_shnum)
          continue;
        const Elf64_Shdr& home = sections[symbol.st_shndx];
        std::string& value = variables[names + symbol.st_name];
        value.resize(symbol.st_size);
        if (home.sh_type != SHT_PROGBITS) continue;
        value.assign(image + home.sh_offset + symbol.st_value, symbol.st_size);
      }
    }
  }

  std::map<std::string, std::string> variables;
  const uint64_t context_id = current_context ? current_context->id : 0;
  std::string code;  // It is kept only for a test that watches launches.
};

struct Function {
  const Module* module;
  std::string name;
  unsigned most_shared_bytes = kMostSharedBytes;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuModuleLoadData(Module** module, const char* image) {
  RETURN_IF_TEST_FAILS_IT();
  return *module = new Module(image), 0;
}
int cuModuleLoadDataEx(Module** module, const char* image) {
  return cuModuleLoadData(module, image);
}
int cuModuleLoadFatBinary(Module** module, const char* image) {
  return cuModuleLoadData(module, image);
}
int cuModuleUnload(Module* module) {
  RETURN_IF_TEST_FAILS_IT();
  return delete module, 0;
}

// XLA asks once for each variable.
int cuModuleGetGlobal_v2(void** data, size_t* bytes, const Module* module,
                         const char* name) {
  const auto found = module->variables.find(name);
  if (found == module->variables.end()) return kNotFound;
  *data = allocate(*bytes = found->second.size());
  copy(*data, found->second.data(), *bytes, nullptr);
  return synchronise(clock_of(nullptr)), 0;
}

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
  RETURN_IF_TEST_FAILS_IT();
  return *function = new Function{module, name}, 0;
}
int cuFuncGetAttribute(int* value) { return *value = 0; }
int cuFuncSetAttribute(Function* function, int attribute, int value) {
  RETURN_IF_TEST_FAILS_IT();
  constexpr int kMostDynamicSharedBytes = 8;
  if (attribute == kMostDynamicSharedBytes) function->most_shared_bytes = value;
  return 0;
}

int cuLaunchKernel(const Function* function, unsigned grid_x, unsigned grid_y,
                   unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, cudaStream_t stream,
                   void** parameters, void** extra) {
  if (!controls.on_launch) refuse(function->name.c_str());
  RETURN_IF_TEST_FAILS_IT();
  if (!current_context || function->module->context_id != current_context->id) {
    return kInvalidHandle;
  }
  // Only packed parameters state their size. `extra` marks a buffer with 1, its
  // size with 2, and its own end with 0.
  const bool is_packed = !parameters && extra && uintptr_t(extra[0]) == 1 &&
                         uintptr_t(extra[2]) == 2 && !extra[4];
  if (!is_packed || shared_bytes > function->most_shared_bytes) {
    return cudaErrorInvalidValue;
  }
  const MachineCode code = {
      function->module->code,
      function->name,
      {static_cast<char*>(extra[1]), *static_cast<size_t*>(extra[3])}};
  const dim3 grid(grid_x, grid_y, grid_z), block(block_x, block_y, block_z);
  return controls.on_launch({grid, block, shared_bytes, stream}, &code);
}
int cuLaunchKernelEx(const void*, const Function* function) {
  refuse(function->name.c_str());
}

// The rest is what nvcc's code calls, in TensorFlow's own ops.

void** __cudaRegisterFatBinary(void*) {
  static void* handle;
  return &handle;
}
void __cudaRegisterFunction(void**, const void* kernel, char*,
                            const char* name) {
  const std::lock_guard lock(mutex);
  kernel_names[kernel] = name;
}
unsigned __cudaPushCallConfiguration() { return 0; }
cudaError_t __cudaPopCallConfiguration() { return cudaSuccess; }

cudaError_t cudaLaunchKernel(const void* kernel) {
  const std::lock_guard lock(mutex);
  const char* name = kernel_names[kernel];
  refuse(name ? name : "of one of TensorFlow's ops");
}
cudaError_t cudaLaunchKernelExC(const void*, const void* kernel) {
  return cudaLaunchKernel(kernel);
}
// A launch comes next.
cudaError_t cudaFuncGetAttributes(void*, const void* kernel) {
  return cudaLaunchKernel(kernel);
}

}  // extern "C"
#pragma GCC visibility pop
