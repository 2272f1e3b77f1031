// Masks as pictures.
#pragma once

#include "engine/core/mask.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

// A mask's values as they are stored: the levels of a grey picture, or the indices of a PNG with a palette of colours.
// That palette, as RGB triples, goes to `palette`. Any other picture in colour is an error.
Mask load_mask(const std::string& path, std::string* palette = nullptr);

// A PNG whose palette's indices are the classes. Class 0 is black, and class 1 is white if there are no more.
void save_mask(const Mask& mask, int classes, const std::string& path);

}  // namespace dusknet
