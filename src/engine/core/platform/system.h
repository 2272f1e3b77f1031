// What the library needs of the operating system and the standard one lacks. posix.cpp or windows.cpp has each.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>

namespace dusknet {

// Waits until the file is on the disk.
bool sync_file(std::FILE* file);
// In one step, also where `to` exists.
bool replace_file(const std::string& from, const std::string& to);
// False only if another process holds it: some network file systems have no locks. Closing the file lets go.
bool lock_file(std::FILE* file);
bool is_writable(const std::string& path);
// Where programs keep what they can fetch again.
std::string cache_folder();

// Aligned to a cache line at least. Null if there is no room.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* block);
// How many times this process and its ancestors have forked since the first call.
int forks_so_far();

}  // namespace dusknet
