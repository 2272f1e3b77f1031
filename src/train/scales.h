// The shape of a training minibatch, which changes every 10 steps when a detector's last head sets `random`.
#pragma once

#include "network/blueprint.h"

namespace dusknet {

Shape shape_at(const Blueprint& blueprint, std::uint64_t seed, int step, int samples);
Shape largest_shape(const Blueprint& blueprint, int samples);
// Throws unless the network works at every shape that training may choose.
void check_scales(const Blueprint& blueprint);

}  // namespace dusknet
