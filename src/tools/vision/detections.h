// From a head's numbers to a list of objects.
#pragma once

#include <span>
#include <vector>

#include "engine/kernels/portable/head.h"

namespace dusknet {

// A detection that remembers its slot, so that what else the slot holds can be read for the boxes that survive NMS.
struct SlotDetection : Detection {
  const float* slot = nullptr;  // its raw values, in the head's tensor
};

// Appends every box and class of one image whose score is above `threshold`. The head's tensor is on the host.
void decode_head(const Head& head, int image, float threshold, std::vector<SlotDetection>& found);

// Every slot as its box, objectness and classes' scores, from the head layer's own output. head.x gives only the shape.
std::vector<float> decode_slots(const Head& head, std::span<const float> output);

// Within each class, drops the boxes that overlap a better one by more than `threshold`. The rest come best first.
std::vector<SlotDetection> suppress(std::vector<SlotDetection> found, Suppression suppression, float threshold);

// The same by plain IoU, whatever the classes. `found` is best first.
std::vector<Detection> suppress_across_classes(const std::vector<Detection>& found, float threshold);

}  // namespace dusknet
