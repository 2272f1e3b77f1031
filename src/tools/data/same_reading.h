#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

// What two readings of one dataset disagree on, in a few words; empty if they agree. Conversion between formats moves
// boxes by a pixel, may renumber named classes, and may drop or keep ignored boxes and images with no objects.
std::string first_difference(const Dataset& a, const Dataset& b);

}  // namespace dusknet
