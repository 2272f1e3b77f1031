// The shape of a training minibatch, which changes every 10 steps when a detector's last head sets `random`.
#pragma once

#include "engine/network/train_config.h"

namespace dusknet {

// `own` is a minibatch at the network's own size.
Shape shape_at(Shape own, const TrainConfig& config, std::uint64_t seed, int step);
Shape largest_shape(const Blueprint& blueprint, const TrainConfig& config, int samples);
// Throws unless the network works at every shape that training may choose.
void check_scales(const Blueprint& blueprint, const TrainConfig& config);

}  // namespace dusknet
