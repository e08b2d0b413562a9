// Machine code loads, so that its launch can be refused by name. A program of
// XLA's that only calls custom ops has no launch, and needs just its constants.

#include <cxxabi.h>
#include <elf.h>

#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "gpu/simulated/driver/copies.h"
#include "gpu/simulated/driver/memory.h"

using namespace simulated_gpu;

namespace {

constexpr int kNotFound = 500;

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

struct Module {
  explicit Module(const char* image) {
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
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuModuleLoadData(Module** module, const char* image) {
  return *module = new Module(image), 0;
}
int cuModuleLoadDataEx(Module** module, const char* image) {
  return cuModuleLoadData(module, image);
}
int cuModuleLoadFatBinary(Module** module, const char* image) {
  return cuModuleLoadData(module, image);
}
int cuModuleUnload(Module* module) { return delete module, 0; }

// XLA asks once for each.
int cuModuleGetGlobal_v2(void** data, size_t* bytes, const Module* module,
                         const char* name) {
  const auto found = module->variables.find(name);
  if (found == module->variables.end()) return kNotFound;
  *data = allocate(*bytes = found->second.size());
  copy(*data, found->second.data(), *bytes, nullptr);
  return synchronise(clock_of(nullptr)), 0;
}

int cuModuleGetFunction(char** function, Module*, const char* name) {
  return *function = strdup(name), 0;
}
int cuFuncGetAttribute(int* value) { return *value = 0; }
int cuFuncSetAttribute() { return 0; }
int cuLaunchKernel(const char* function) { refuse(function); }
int cuLaunchKernelEx(const void*, const char* function) { refuse(function); }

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
