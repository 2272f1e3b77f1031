#pragma once

#include <string_view>

namespace dusknet {

// The EXIF orientation of a JPEG, PNG or WebP file, from 1 to 8. It is 1, upright, for anything else.
int exif_orientation(std::string_view file);

}  // namespace dusknet
