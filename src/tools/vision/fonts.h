#pragma once

#include <string>
#include <vector>

namespace dusknet {

// The system's readable TrueType and OpenType files, plain sans-serif ones first.
std::vector<std::string> font_files();

}  // namespace dusknet
