#include "tools/vision/detections.h"

#include <algorithm>

#include "engine/core/error.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

// Neighbours share at least a third.
int tiles_along(int side, int tile) { return side <= tile ? 1 : 1 + divide_up(side - tile, 2 * tile / 3); }

struct Sighting : OutlinedObject {
  Edges view;  // its tile
  bool cut;    // by a seam
};

// Two sightings are of one object if they agree wherever both tiles could see.
bool agree(const Sighting& a, const Sighting& b, float threshold) {
  if (intersection(a.box, b.box) <= 0) return false;
  const Edges shared = common(a.view, b.view), own = common(edges(a.box), shared), other = common(edges(b.box), shared);
  return iou(a.box, b.box) > threshold ||
         ((a.cut || b.cut) && std::min({own.width(), own.height(), other.width(), other.height()}) > 0 &&
          iou(own.box(), other.box()) > 0.5F);
}

// Of two parts of one object.
Outline united(Outline part, const Outline& other, Size picture) {
  constexpr float kStrayPixels = 1;
  part.polygons.insert(part.polygons.end(), other.polygons.begin(), other.polygons.end());
  return outline_of(part.runs(picture.width, picture.height), picture, kStrayPixels);
}

}  // namespace

std::vector<PixelBox> tiles_of(Size picture, Size tile, bool may_grow) {
  constexpr int kFewTiles = 64, kLeastTileSide = 16;
  if (!may_grow && std::min(tile.width, tile.height) < kLeastTileSide)
    fail(ErrorKind::argument, {}, "a tile's size is in pixels, and at least {}; leave it out to have it chosen",
         kLeastTileSide);
  tile = {std::max(tile.width, kLeastTileSide), std::max(tile.height, kLeastTileSide)};
  const auto count = [&] {
    return std::int64_t{tiles_along(picture.width, tile.width)} * tiles_along(picture.height, tile.height);
  };
  while (may_grow && count() > kFewTiles) tile = {tile.width * 5 / 4 + 1, tile.height * 5 / 4 + 1};
  if (count() > kMostPictureTiles)
    fail(ErrorKind::argument, {}, "a picture of {}x{} has {} tiles of {}x{}, past the limit of {}; use larger ones",
         picture.width, picture.height, count(), tile.width, tile.height, kMostPictureTiles);
  std::vector<PixelBox> tiles{{0, 0, picture.width, picture.height}};
  for (; 5 * tile.width < 4 * picture.width || 5 * tile.height < 4 * picture.height;
       tile = {2 * tile.width, 2 * tile.height}) {
    const int width = std::min(tile.width, picture.width), height = std::min(tile.height, picture.height);
    const int across = tiles_along(picture.width, width), down = tiles_along(picture.height, height);
    const auto start = [](std::int64_t i, int parts, int room) {
      return static_cast<int>(i * room / std::max(parts - 1, 1));
    };
    for (int i = 0; i < across * down; ++i)
      tiles.push_back({start(i % across, across, picture.width - width),
                       start(i / across, down, picture.height - height), width, height});
  }
  return tiles;
}

std::vector<OutlinedObject> join_tiles(const std::vector<TileResult>& results, Size picture, float nms_threshold) {
  // A box this near a seam, as a share of its tile, may go on beyond it. Such a part is a poor guess at the whole.
  constexpr float kNearSeam = 0.04F, kCutScore = 0.6F;
  constexpr float kLeastToJoin = 0.3F;  // of the better part's score, so that a faint guess does not stretch it
  const auto share = [](int pixels, int side) { return static_cast<float>(pixels) / static_cast<float>(side); };
  std::vector<Sighting> sightings;
  for (const auto& [tile, objects] : results) {
    const Edges view{share(tile.left, picture.width), share(tile.left + tile.width, picture.width),
                     share(tile.top, picture.height), share(tile.top + tile.height, picture.height)};
    const auto to_picture = [&](Point point) {
      return Point{.x = view.left + point.x * view.width(), .y = view.top + point.y * view.height()};
    };
    for (const OutlinedObject& object : objects) {
      const Box& box = object.box;
      const Edges sides = edges(box);
      const bool cut = (view.left > 0 && sides.left < kNearSeam) || (view.right < 1 && sides.right > 1 - kNearSeam) ||
                       (view.top > 0 && sides.top < kNearSeam) || (view.bottom < 1 && sides.bottom > 1 - kNearSeam);
      const Point centre = to_picture({.x = box.x, .y = box.y});
      const Detection placed{
          .class_id = object.class_id,
          .score = cut ? kCutScore * object.score : object.score,
          .box = {
              .x = centre.x, .y = centre.y, .width = box.width * view.width(), .height = box.height * view.height()}};
      sightings.push_back({{placed, moved(object.outline, to_picture)}, view, cut});
    }
  }
  std::ranges::stable_sort(sightings, {},
                           [](const Sighting& sighting) { return std::pair(sighting.class_id, -sighting.score); });

  std::vector<Sighting> kept;
  for (size_t first_of_class = 0; const Sighting& sighting : sightings) {
    if (!kept.empty() && kept.back().class_id != sighting.class_id) first_of_class = kept.size();
    const auto same = std::find_if(kept.begin() + static_cast<ptrdiff_t>(first_of_class), kept.end(),
                                   [&](const Sighting& better) { return agree(better, sighting, nms_threshold); });
    if (same == kept.end()) {
      kept.push_back(sighting);
    } else if (same->cut && sighting.score > kLeastToJoin * same->score) {
      same->box = sighting.cut ? hull(edges(same->box), edges(sighting.box)).box() : sighting.box;
      same->outline = sighting.cut ? united(same->outline, sighting.outline, picture) : sighting.outline;
      same->view = hull(same->view, sighting.view);
      same->cut = sighting.cut;
    }
  }
  std::vector<OutlinedObject> objects(kept.begin(), kept.end());
  std::ranges::stable_sort(objects, std::greater(), &Detection::score);
  return objects;
}

}  // namespace dusknet
