// The layers that fit a pretrained network for another task: masks or numbers on a classifier, and outlines on a
// detector.
#pragma once

#include "engine/network/blueprint.h"

namespace dusknet {

// The classifier's body under a head for that task. With `kept`, the body is frozen, and ends in the outputs to keep.
NetworkSpec with_head_for(const Blueprint& classifier, TaskKind task, bool kept);

// These edit `spec`, which is a copy of the detector's. Its layers keep their numbers, so its weights still load.
void add_outlines(NetworkSpec& spec, const Blueprint& detector);
void remove_outlines(NetworkSpec& spec, const Blueprint& detector);

}  // namespace dusknet
