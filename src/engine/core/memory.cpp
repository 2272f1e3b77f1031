#include "engine/core/memory.h"

#include <cstdlib>
#include <cstring>

#include "engine/core/error.h"
#include "engine/core/platform/resources.h"
#include "engine/core/platform/system.h"
#include "engine/core/portable.h"

namespace dusknet {

namespace {

[[noreturn]] void fail_for(size_t bytes, const std::string& file) {
  fail(ErrorKind::memory, {file}, "out of memory: {} MB more are needed; {}", bytes >> 20,
       file.empty() ? "use a smaller size or batch, or more subdivisions" : "make it smaller");
}

}  // namespace

void require_memory(size_t bytes, const std::string& file) {
  if (bytes < size_t{32} << 20) return;  // not worth the system calls
  if (bytes > available_memory()) fail_for(bytes, file);
}

void* Memory::allocate(size_t bytes) const {
  require_memory(bytes);
  void* block = allocate_aligned(bytes);
  if (block == nullptr) fail_for(bytes, "");
  return std::memset(block, 0, bytes);
}

void Memory::release(void* block) const noexcept { free_aligned(block); }
void Memory::upload(void* to, const void* host, size_t bytes) const { std::memcpy(to, host, bytes); }
void Memory::download(void* host, const void* from, size_t bytes) const { std::memcpy(host, from, bytes); }

}  // namespace dusknet
