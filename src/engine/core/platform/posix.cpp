// Linux, and macOS. There /proc is missing, which leaves the machine's whole memory as the limit.

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "engine/core/platform/resources.h"
#include "engine/core/platform/system.h"

namespace dusknet {

bool sync_file(std::FILE* file) {
#ifdef F_FULLFSYNC
  if (fcntl(fileno(file), F_FULLFSYNC) == 0) return true;  // macOS's fsync leaves the data in the drive's cache
#endif
  return fsync(fileno(file)) == 0;
}

bool replace_file(const std::string& from, const std::string& to) { return std::rename(from.c_str(), to.c_str()) == 0; }
bool is_writable(const std::string& path) { return access(path.c_str(), W_OK) == 0; }

bool lock_file(std::FILE* file) {
  fcntl(fileno(file), F_SETFD, FD_CLOEXEC);  // so that no program started later holds it too
  return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

std::string cache_folder() {
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  return cache != nullptr && *cache != '\0' ? cache
                                            : (home != nullptr && *home != '\0' ? home : ".") + std::string("/.cache");
}

void* allocate_aligned(size_t bytes) {
  constexpr size_t kCacheLine = 64, kHugePage = 2 << 20;
  const size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(block, bytes, MADV_HUGEPAGE);  // fewer page faults and TLB misses
#endif
  return block;
}

void free_aligned(void* block) { std::free(block); }

int forks_so_far() {
  static std::atomic<int> forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

size_t available_memory() {
  const size_t page = sysconf(_SC_PAGESIZE);
  size_t mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  const auto left = [&](size_t cap, size_t pages) { return cap - std::min(cap, pages * page); };
  size_t available = left(std::min(sysconf(_SC_PHYS_PAGES) * page, group_limits().memory), resident_pages);
  if (rlimit cap{}; getrlimit(RLIMIT_AS, &cap) == 0) available = std::min(available, left(cap.rlim_cur, mapped_pages));
  return available;
}

int usable_cpus() {
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return std::min(CPU_COUNT(&allowed), group_limits().cpus);
#endif
  return machine_cpus();
}

}  // namespace dusknet
