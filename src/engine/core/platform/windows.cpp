// Narrow strings are UTF-8 to Windows because the command's manifest says so. A program that embeds the library needs
// the same line in its own.

#include <io.h>
#include <malloc.h>
#include <windows.h>

#include <algorithm>

#include "engine/core/platform/path.h"
#include "engine/core/platform/resources.h"
#include "engine/core/platform/system.h"

namespace dusknet {

std::wstring to_utf16(std::string_view text) {
  std::wstring wide(text.size(), 0);
  const int size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

bool sync_file(std::FILE* file) { return _commit(_fileno(file)) == 0; }
bool is_writable(const std::string& path) { return _access(path.c_str(), 2) == 0; }

// A file that is open cannot be replaced, and virus scanners open new ones for a moment.
bool replace_file(const std::string& from, const std::string& to) {
  for (int attempt = 0; attempt < 20; ++attempt, Sleep(50)) {
    if (MoveFileExA(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0) return true;
  }
  errno = EACCES;
  return false;
}

bool lock_file(std::FILE* file) {
  OVERLAPPED start{};
  return LockFileEx(reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file))),
                    LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &start) != 0 ||
         GetLastError() != ERROR_LOCK_VIOLATION;
}

std::string cache_folder() {
  for (const char* variable : {"XDG_CACHE_HOME", "LOCALAPPDATA"}) {
    if (const char* folder = std::getenv(variable)) return folder;
  }
  return ".";
}

void* allocate_aligned(size_t bytes) { return _aligned_malloc(bytes, 64); }
void free_aligned(void* block) { _aligned_free(block); }
int forks_so_far() { return 0; }

// Windows does not overcommit, so the limit is what it would still grant.
size_t available_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) != 0 ? std::min(status.ullTotalPhys, status.ullAvailPageFile) : SIZE_MAX;
}

int usable_cpus() { return machine_cpus(); }

}  // namespace dusknet
