// Datasets in which each photo has a mask: images/a.jpg has masks/a.png, wherever images/ is in the path.
#pragma once

#include "engine/core/platform/path.h"
#include "tools/data/layout/layout.h"

namespace dusknet {

// Nothing if the folder has no masks.
std::optional<DataLayout> mask_layout(const std::string& root);

// The folder of masks for .../images or .../images/SPLIT; or that folder itself, as Roboflow has them. Empty if there
// is none.
Path masks_for(const Path& images);
// As in a_mask.png, which lies beside its photo.
bool is_named_as_mask(const Path& file);

}  // namespace dusknet
