// Keeps the photos that a model is scored on apart from those that it learns from.
#pragma once

#include <set>

#include "tools/data/dataset.h"

namespace dusknet {

// Photos, by their content.
using PhotoSet = std::set<std::uint64_t>;
PhotoSet photos_of(const Split& split);

// After decode_all(). Where the data has no split, moves its `held_out` share to the validation set: near copies stay
// together, every class stays in training and is validated if it can be, and `trained_on` stays in training. The choice
// depends on the files' bytes alone, so it repeats on any machine and under any names.
// Then warns of the validation photos that are copies or near copies of training ones, and returns them.
PhotoSet settle_validation(Dataset& data, const PhotoSet& trained_on = {});
// The same move, for a choice that was made before.
void hold_out(Dataset& data, const PhotoSet& chosen);

}  // namespace dusknet
