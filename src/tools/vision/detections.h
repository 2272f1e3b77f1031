// From a head's numbers to a list of objects.
#pragma once

#include <span>
#include <vector>

#include "engine/core/box.h"
#include "engine/kernels/portable/head.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

// A detection that remembers its slot, so that what else the slot holds can be read for the boxes that survive NMS.
struct SlotDetection : Detection {
  size_t slot = 0;  // its number in the head
  size_t head = 0;  // which the caller fills in
};

// Appends every box and class of one image whose score is above `threshold`. The head's tensor is on the host.
void decode_head(const Head& head, int image, float threshold, std::vector<SlotDetection>& found);

// Every slot as its box, objectness and classes' scores, from the head layer's own output. head.x gives only the shape.
std::vector<float> decode_slots(const Head& head, std::span<const float> output);

constexpr float kLeastOverlapToMerge = 0.7F;  // under nms_merge

// Within each class, drops the boxes that overlap a better one by more than `threshold`. The rest come best first.
std::vector<SlotDetection> suppress(std::vector<SlotDetection> found, Suppression suppression, float threshold);

// The same by plain IoU, whatever the classes. `found` is best first.
std::vector<OutlinedObject> suppress_across_classes(const std::vector<OutlinedObject>& found, float threshold);

// Scoring asks for thousands of faint boxes, and those past the first few hundred change no score. Work that is dear
// for each box skips them. `better` counts the boxes that are kept so far.
inline bool is_negligible(const Detection& box, size_t better) {
  constexpr size_t kMostWithFaint = 300;
  constexpr float kFaint = 0.05F;
  return better >= kMostWithFaint && box.score < kFaint;
}

// Finding small objects in a large picture: where its tiles lie, and how their detections are put together.

constexpr int kMostPictureTiles = 4096;

// The whole picture; overlapping tiles of that size; and between them, tiles of twice the size and so on, for the
// objects that are too large for a tile and too small for the whole. With `may_grow`, tiles are enlarged until they are
// few.
std::vector<PixelBox> tiles_of(Size picture, Size tile, bool may_grow);

struct TileResult {
  PixelBox tile;
  std::vector<OutlinedObject> objects;  // in fractions of the tile
};

// One detection for each object, best first, in fractions of the picture.
std::vector<OutlinedObject> join_tiles(const std::vector<TileResult>& results, Size picture, float nms_threshold);

}  // namespace dusknet
