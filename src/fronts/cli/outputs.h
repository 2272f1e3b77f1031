// One rule guards every output: a file is replaced only if it bears dusknet's mark.
#pragma once

#include <string>
#include <string_view>

namespace dusknet {

// Returns if the path is free, or its file bears the mark. Otherwise it throws; or, if the path has the ending `kept`,
// renames the file to NAME.earlierN.EXT with a warning. That is for formats that have no place for a mark, such as
// JSON, and for names that the user cannot choose.
void make_room(const std::string& path, std::string_view kept = "");
// The same, and then writes `bytes`, unless the file has them already.
void write_keeping_earlier(const std::string& path, const std::string& bytes);
// An input is never an output, whoever wrote it.
void require_apart(const std::string& output, const std::string& input);
// Renames the file, whatever it bears.
void move_aside(const std::string& path);

// A class's name, without what would make it a path, and short enough for any file system.
std::string file_name_for(std::string name);

}  // namespace dusknet
