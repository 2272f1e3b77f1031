// Detections as a dataset to correct: images/, labels/ and the class names, as labelling tools import them.
#pragma once

#include "fronts/cli/frames.h"

namespace dusknet {

void begin_proposals(const std::string& folder, const std::vector<std::string>& names);
// `frame` is a video's; a photo is copied as it is.
void propose(const ImageResults& results, const std::string& folder, std::string stem, const Bitmap* frame = nullptr);

}  // namespace dusknet
