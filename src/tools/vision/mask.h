// Masks as pictures.
#pragma once

#include <array>
#include "engine/core/mask.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

using Rgb = std::array<std::uint8_t, 3>;

struct MaskFile {
  Mask mask;
  std::string palette;  // a PNG's, as RGB triples
  bool is_lossy;
};

// With `colours`, a pixel's value is the place of its colour among them. Otherwise it is as stored: a level of grey, or
// an index into a PNG's palette of colours; and any other picture in colour is an error.
MaskFile load_mask(const std::string& path, const std::vector<Rgb>& colours = {});

// A PNG whose palette's indices are the classes. Class 0 is black, and class 1 is white if there are no more.
void save_mask(const Mask& mask, int classes, const std::string& path);

void fill_outline(Mask& mask, const Outline& outline, std::uint8_t class_id);

}  // namespace dusknet
