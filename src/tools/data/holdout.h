// Keeps the photos that a model is scored on apart from those that it learns from.
#pragma once

#include <set>

#include "tools/data/dataset.h"

namespace dusknet {

// Photos, by their content.
using PhotoSet = std::set<std::uint64_t>;
PhotoSet photos_of(const Split& split);

// After decode_all(). Where the data has no split, moves its `held_out` share to the validation set: near copies stay
// together, and every class stays in training and is validated if it can be. Of an earlier run's photos, `trained_on`
// stay in training and `held_before` stay held out. The choice depends on the files' bytes alone, so it repeats on any
// machine. Only Roboflow's copies of a photo are known by their names.
// Returns the photos of the other splits that are copies or near copies of training ones.
PhotoSet settle_validation(Dataset& data, const PhotoSet& trained_on = {}, const PhotoSet& held_before = {});
// Those of `scored` that are copies or near copies of `training`. Each is counted in the findings, if its original has
// a path.
PhotoSet find_leaks(const std::vector<const Example*>& training, const std::vector<const Example*>& scored,
                    Findings& findings);
// Takes them out of the split, unless they are to be kept or are all that it has. Either way the data records it.
void leave_out_near_copies(Dataset& data, Split& split, const PhotoSet& leaks, bool keep);
// A checksum for each photo together with its labels.
PhotoSet labels_of(const Dataset& data, const Split& split);
// Up to `count` parts of the training set, each with a like share of every class, and with near copies together. There
// are none if all the photos are one.
std::vector<PhotoSet> folds_of(const Dataset& data, int count);

// The move to the validation set, for a choice that was made before.
void hold_out(Dataset& data, const PhotoSet& chosen);

}  // namespace dusknet
