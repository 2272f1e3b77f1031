// Samples for a detector that trains on windows: parts of photos, at the scale at which it will see whole ones. So a
// step's cost does not depend on how large a photo must be for its objects to show.
#pragma once

#include "tools/data/augment/augment.h"

namespace dusknet {

class WindowSampler {
 public:
  explicit WindowSampler(const Split& split);

  // As augment_for_detector().
  std::vector<OutlinedLabel> draw(int first, const Augmentation& options, Random random, const View& canvas) const;

 private:
  struct Subject {
    int example, truth;  // the truth is -1 for no object in particular
  };

  Subject any_object_of(int example, Random& random) const;
  Subject of_any_class(Random& random) const;
  void draw_tile(Subject subject, const Augmentation& options, Random& random, const View& canvas, Tile tile,
                 std::vector<OutlinedLabel>& truths) const;

  const Split& split_;
  std::vector<std::vector<Subject>> by_class_;  // those that have any
};

// Windows of a photo that cover as many of its objects as `most_bytes` allow, and then some of the rest. None if the
// whole photo is within that, or not much larger than a window.
std::vector<Patch> cut_patches(const Example& example, const Bitmap& photo, const Augmentation& options,
                               size_t most_bytes);

}  // namespace dusknet
