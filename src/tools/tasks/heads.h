// The built-in classifiers lend their pretrained bodies to masks and numbers too.
#pragma once

#include "engine/network/blueprint.h"

namespace dusknet {

// The classifier's body under a head for that task. With `kept`, the body is frozen, and ends in the outputs to keep.
NetworkSpec with_head_for(const Blueprint& classifier, TaskKind task, bool kept);

}  // namespace dusknet
