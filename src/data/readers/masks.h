// Datasets in which each photo has a mask: images/a.jpg has masks/a.png, wherever images/ is in the path.
#pragma once

#include "data/readers/readers.h"

namespace dusknet {

// Nothing if the folder has no masks.
std::optional<DataLayout> mask_layout(const std::string& root);

}  // namespace dusknet
