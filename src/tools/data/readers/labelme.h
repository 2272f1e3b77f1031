// LabelMe: a JSON file beside each image.
#pragma once

#include "tools/data/readers/readers.h"

namespace dusknet {

// Empty if there is none.
std::string find_labelme_file(const std::string& image);
// Each shape's enclosing box. `stated` gets the size that the file gives, or zeros.
std::vector<PixelObject> read_labelme_objects(const std::string& path, Size* stated = nullptr);

}  // namespace dusknet
