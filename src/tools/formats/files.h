// What the tools need of files, beyond the engine's reading and writing.
#pragma once

#include "engine/core/file.h"

namespace dusknet {

// A file's first `bytes`, or the whole of a shorter file.
std::string read_start(const std::string& path, std::size_t bytes);
bool file_holds(const std::string& path, std::string_view bytes);
void append_to_file(const std::string& path, std::string_view bytes);
void make_folder(const std::string& path);
bool same_file(const std::string& a, const std::string& b);
// For one of many files that can be made again. It waits for the disk only if it replaces another, which a power cut
// could otherwise lose.
void write_result_file(const std::string& path, std::string_view bytes);

}  // namespace dusknet
