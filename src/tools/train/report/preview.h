#pragma once

#include "tools/train/loader.h"

namespace dusknet {

// A copy of the picture with the answer on it.
Bitmap drawn(const Task& task, const Bitmap& picture, const Answer& answer, const Names& names);

// Passes on samples of a run's first steps, as the network would see them, with their labels drawn.
void draw_samples(const Dataset& data, const Blueprint& blueprint, std::uint64_t seed, ThreadPool& pool,
                  const std::function<void(const Bitmap&, const std::string& name)>& save);

}  // namespace dusknet
