// Finds out which classes a mirror leaves as they are. A fish is still a fish, but a left arrow becomes a right one.
#pragma once

#include "tools/inference/predictor.h"

namespace dusknet {

// Whether the classes are tried after this step: a few times, and early, since until then nothing is mirrored.
bool tries_mirroring_after(int step);

// Shows the detector some of its training photos, as they are and mirrored. A class is safe if it is found about as
// well either way, and if neither it nor another is taken for the other when mirrored.
ClassSet classes_safe_to_mirror(Predictor& predictor, ThreadPool& pool, const Split& training);

}  // namespace dusknet
