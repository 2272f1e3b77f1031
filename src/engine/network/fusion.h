// Chooses the operations of inference.
#pragma once

#include "engine/network/operation.h"

namespace dusknet {

struct FusionTarget {
  Banding banding = {};
  bool exact = true;  // convolutions may not round
};

// What a fusion may look at. The vectors are indexed by layer.
struct FusionContext {
  const Blueprint& blueprint;
  Shape input;
  FusionTarget target;
  const std::vector<LayerInfo>& infos;
  // Whether a layer's output is needed by the next layer alone, as its first input, and both run as in inference.
  std::vector<bool> only_feeds_next;
};

// The operation that starts at layer `first`, and covers as many after it as is worthwhile.
std::unique_ptr<Operation> fuse(const FusionContext& context, int first);

}  // namespace dusknet
