// Finding small objects in a large picture: where its tiles lie, and how their detections are put together.
#pragma once

#include "engine/core/box.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

constexpr int kMostPictureTiles = 4096;

// The whole picture; overlapping tiles of that size; and between them, tiles of twice the size and so on, for the
// objects that are too large for a tile and too small for the whole. With `may_grow`, tiles are enlarged until they are
// few.
std::vector<PixelBox> tiles_of(Size picture, Size tile, bool may_grow);

struct TileResult {
  PixelBox tile;
  std::vector<Detection> objects;  // in fractions of the tile
};

// One detection for each object, best first, in fractions of the picture.
std::vector<Detection> join_tiles(const std::vector<TileResult>& results, Size picture, float nms_threshold);

}  // namespace dusknet
