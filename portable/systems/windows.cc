#ifdef _WIN32

#include <malloc.h>
#include <windows.h>

#include <cerrno>
#include <cstdlib>

#include "portable/private/system.h"

namespace portable::internal {
namespace {

// The module is pinned, as the library's threads outlive a FreeLibrary.
HMODULE own_module() {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
      reinterpret_cast<const wchar_t*>(&own_module), &module);
  return module;
}
[[maybe_unused]] const HMODULE kPinned = own_module();

std::wstring wide(const std::string& text) {
  std::wstring result(text.size(), L'\0');
  result.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(),
                                    result.data(), result.size()));
  return result;
}

int64_t joined(DWORD high, DWORD low) { return int64_t{high} << 32 | low; }

// A copy keeps the time of the content, but not this one. It is 0 if unknown.
int64_t change_time(const std::string& path) {
  const HANDLE file =
      CreateFileW(wide(path).c_str(), FILE_READ_ATTRIBUTES,
                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return 0;
  FILE_BASIC_INFO times = {};
  GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times);
  CloseHandle(file);
  return times.ChangeTime.QuadPart;
}

}  // namespace

int usable_cores() { return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

void* allocate_aligned(size_t bytes) { return _aligned_malloc(bytes, 64); }
void free_aligned(void* memory) { _aligned_free(memory); }

void* find_address(const char* library, const char* symbol) {
  const HMODULE module = GetModuleHandleA(library);
  return module ? reinterpret_cast<void*>(GetProcAddress(module, symbol))
                : nullptr;
}

FileState state_of_file(const std::string& path) {
  WIN32_FILE_ATTRIBUTE_DATA file;
  if (!GetFileAttributesExW(wide(path).c_str(), GetFileExInfoStandard, &file)) {
    errno = GetLastError() == ERROR_ACCESS_DENIED ? EACCES : ENOENT;
    return {};
  }
  const int64_t bytes = joined(file.nFileSizeHigh, file.nFileSizeLow);
  const auto time = [](FILETIME at) {
    return joined(at.dwHighDateTime, at.dwLowDateTime);
  };
  return {{1, bytes, time(file.ftCreationTime), time(file.ftLastWriteTime),
           change_time(path)},
          bytes,
          !(file.dwFileAttributes &
            (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE))};
}

FILE* open_to_read(const std::string& path) {
  return _wfopen(wide(path).c_str(), L"rbN");
}

const char* const* environment() { return _environ; }

std::string own_path() {
  std::wstring path(1 << 15, L'\0');
  path.resize(GetModuleFileNameW(own_module(), path.data(), path.size()));
  std::string text(3 * path.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, path.data(), path.size(),
                                  text.data(), text.size(), nullptr, nullptr));
  return text;
}

}  // namespace portable::internal

#endif
