// Makes one training sample: a random variation of one image, or of a few mixed.
#pragma once

#include <array>
#include <span>

#include "engine/core/preparation.h"
#include "engine/core/random.h"
#include "tools/data/dataset.h"

namespace dusknet {

// The pixels [left, right) x [top, bottom) of a sample.
struct Tile {
  int left, right, top, bottom;
};

// The four tiles of a mosaic, in reading order, cut between 0.2 and 0.8 of each side.
std::array<Tile, 4> mosaic_tiles(Shape canvas, Random& random);
// Scales saturation and value, and turns the hue. Grey images have only a value.
void vary_colour(const View& canvas, Tile tile, const Augmentation& options, Random& random);

// In both, `canvas` is one sample, `first` is its main example, and any others are drawn at random.
// `target` has a zero for each class. A detector's truths are in fractions of the sample; a box is cut to what shows,
// and its outline is not.
void augment_for_classifier(const Split& split, int first, const Augmentation& options, Random random,
                            const View& canvas, std::span<float> target);
std::vector<OutlinedLabel> augment_for_detector(const Split& split, int first, const Augmentation& options,
                                                Random random, const View& canvas);

// The photo as prediction shows it, changed only as the options ask. If there is a `mask`, it has the size of the
// network's output, and gets the photo's own, moved in the same way; what lies outside the photo is ignored.
void augment_as_asked(const Split& split, int example, const Augmentation& options, Random random, const View& canvas,
                      Mask* mask = nullptr);

// canvas = the mean of itself and what draw(second canvas) makes.
template <class Draw>
void mix_with(const View& canvas, const Draw& draw) {
  std::vector<float> other(canvas.count());
  draw(dense_view(canvas, other.data()));
  for (size_t i = 0; i < other.size(); ++i) canvas.data[i] = (canvas.data[i] + other[i]) / 2;
}

}  // namespace dusknet
