// Finds photos that are nearly the same, such as a video's frames and resized copies, by their pixels.
#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

// The mean colours of 8 x 8 blocks.
constexpr size_t kThumbnailBytes = size_t{8} * 8 * 3;
std::vector<std::uint8_t> thumbnail_of(const Bitmap& image);

// The squared distance between two thumbnails, as a share of the plainer one's own variance: 0 for copies, and about 2
// for photos that have nothing to do with each other. Frames of a video, a few percent of a side apart, are under this.
constexpr float kSameScene = 0.08F;
// And under this, two photos are copies to the eye.
constexpr float kNearCopy = 0.007F;

// Calls visit(a, b) for pairs of decoded examples that have the same content, or whose thumbnails are within
// `tolerance`. Each is compared only with its neighbours in a few orders, so that the time stays linear.
void for_near_copies(const std::vector<const Example*>& examples, float tolerance,
                     const std::function<void(int a, int b)>& visit);

}  // namespace dusknet
