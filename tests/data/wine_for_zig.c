// Fills four gaps in wine that stop zig, and that Windows does not have. Built
// as version.dll, which zig imports and makes no use of, it redirects zig's
// calls. zig and tfop stay as they are.

#include <windows.h>
#include <winternl.h>

#define UNUSED(name)                                          \
  __declspec(dllexport) int stand_in_##name(void) asm(#name); \
  int stand_in_##name(void) { return 0; }
UNUSED(GetFileVersionInfoSizeW)
UNUSED(GetFileVersionInfoW)
UNUSED(VerQueryValueW)

static LONG (*lock)(HANDLE, HANDLE, void*, void*, void*, void*, void*, void*,
                    BOOLEAN, BOOLEAN);
static LONG (*unlock)(HANDLE, void*, void*, void*, void*);
static LONG (*set_information)(HANDLE, void*, void*, ULONG, int);

// Wine refuses these two if they have a block for their status.
static LONG lock_file(HANDLE file, HANDLE event, void* routine, void* context,
                      void* status, void* start, void* length, void* key,
                      BOOLEAN fails_at_once, BOOLEAN is_exclusive) {
  const LONG conflict = 0xC0000054, not_granted = 0xC0000055;
  for (;; Sleep(20)) {
    const LONG result = lock(file, event, routine, context, NULL, start, length,
                             NULL, TRUE, is_exclusive);
    if (result != conflict) return result;
    if (fails_at_once) return not_granted;
  }
}

static LONG unlock_file(HANDLE file, void* status, void* start, void* length,
                        void* key) {
  return unlock(file, NULL, start, length, NULL);
}

// With the answer that an older Windows gives, zig deletes and renames in an
// older way.
static LONG set_file_information(HANDLE file, void* status, void* data,
                                 ULONG bytes, int kind) {
  const LONG not_implemented = 0xC0000002, invalid_class = 0xC0000003;
  const LONG result = set_information(file, status, data, bytes, kind);
  return result == not_implemented ? invalid_class : result;
}

// Wine's does not find a path that is relative to an open folder.
static LONG query_attributes(OBJECT_ATTRIBUTES* name,
                             FILE_BASIC_INFORMATION* answer) {
  HANDLE file;
  IO_STATUS_BLOCK status;
  LONG result = NtOpenFile(&file, FILE_READ_ATTRIBUTES, name, &status,
                           FILE_SHARE_VALID_FLAGS, 0);
  if (result) return result;
  result = NtQueryInformationFile(file, &status, answer, sizeof *answer,
                                  FileBasicInformation);
  NtClose(file);
  return result;
}

// Returns the function that the program imported.
static void* redirect(const char* name, void* replacement) {
  void* original = (void*)GetProcAddress(GetModuleHandleA("ntdll.dll"), name);
  char* program = (char*)GetModuleHandleA(NULL);
  const IMAGE_NT_HEADERS* headers =
      (void*)(program + ((IMAGE_DOS_HEADER*)program)->e_lfanew);
  const IMAGE_DATA_DIRECTORY imports =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
  void** slots = (void**)(program + imports.VirtualAddress);
  DWORD before;
  VirtualProtect(slots, imports.Size, PAGE_READWRITE, &before);
  for (size_t i = 0; i < imports.Size / sizeof *slots; ++i) {
    if (slots[i] == original) slots[i] = replacement;
  }
  return original;
}

BOOL DllMain(HINSTANCE library, DWORD reason, void* reserved) {
  if (reason != DLL_PROCESS_ATTACH) return TRUE;
  lock = redirect("NtLockFile", lock_file);
  unlock = redirect("NtUnlockFile", unlock_file);
  set_information = redirect("NtSetInformationFile", set_file_information);
  redirect("NtQueryAttributesFile", query_attributes);
  return TRUE;
}
