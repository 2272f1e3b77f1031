#include "core/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/error.h"
#include "core/portable.h"

namespace dusknet {

namespace {

[[noreturn]] void fail_for(size_t bytes, const std::string& file) {
  fail(ErrorKind::memory, {file}, "out of memory: {} MB more are needed; {}", bytes >> 20,
       file.empty() ? "use a smaller size or batch, or more subdivisions" : "make it smaller");
}

// The least of the machine's memory and the caps on this process.
size_t memory_limit() {
  size_t limit = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  if (rlimit cap{}; getrlimit(RLIMIT_AS, &cap) == 0) limit = std::min<size_t>(limit, cap.rlim_cur);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (std::string group = line.substr(line.find('/')) + '/'; !group.empty();
         group.resize(group.rfind('/', group.size() - 2) + 1)) {
      size_t cap = 0;
      if (std::ifstream(unified ? "/sys/fs/cgroup" + group + "memory.max"
                                : "/sys/fs/cgroup/memory" + group + "memory.limit_in_bytes") >>
          cap)
        limit = std::min(limit, cap);
      if (group.size() == 1) break;
    }
  }
  return limit;
}

}  // namespace

void require_memory(size_t bytes, const std::string& file) {
  if (bytes < size_t{32} << 20) return;  // not worth the system calls
  size_t mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  if (bytes + resident_pages * sysconf(_SC_PAGESIZE) > memory_limit()) fail_for(bytes, file);
}

void* Memory::allocate(size_t bytes) const {
  constexpr size_t kCacheLine = 64, kHugePage = 2 << 20;
  require_memory(bytes);
  const size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes) != 0) fail_for(bytes, "");
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(block, bytes, MADV_HUGEPAGE);  // fewer page faults and TLB misses
#endif
  return std::memset(block, 0, bytes);
}

void Memory::release(void* block) const noexcept { std::free(block); }
void Memory::upload(void* to, const void* host, size_t bytes) const { std::memcpy(to, host, bytes); }
void Memory::download(void* host, const void* from, size_t bytes) const { std::memcpy(host, from, bytes); }

}  // namespace dusknet
