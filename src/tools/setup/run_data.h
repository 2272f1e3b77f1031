// A run's photos: decoding them, and keeping its scores honest about which it has learnt from.
#pragma once

#include "tools/setup/run_request.h"
#include "tools/setup/start.h"

namespace dusknet {

// Decodes the photos for a network like `blueprint`, and settles the validation set. Nothing if it was told to stop.
std::optional<RunPhotos> load_photos(Dataset& data, const Blueprint& blueprint, const Start& start,
                                     const RunRequest& request);

}  // namespace dusknet
