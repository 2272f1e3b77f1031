// No output replaces a file that dusknet did not write. Its own are known by how they begin.
#pragma once

#include <string>

#include "tools/vision/bitmap.h"

namespace dusknet {

enum class Output { drawing, onnx, coco_json, frames_json, npy, page, mistakes };

// Whether something is there that is not an earlier output of that kind.
bool is_foreign(const std::string& path, Output kind);
// Throws if the file is foreign.
void require_replaceable(const std::string& path, Output kind);
[[noreturn]] void refuse_to_replace(const std::string& path);
// For outputs whose names the user cannot choose: renames the file to NAME.earlierN.EXT, with a warning.
void move_aside(const std::string& path);
// Writes `bytes`, after moving aside a file that holds anything else.
void write_keeping_earlier(const std::string& path, const std::string& bytes);

// A class's name, without what would make it a path.
std::string file_name_for(std::string name);

}  // namespace dusknet
