#pragma once

#include "engine/core/preparation.h"
#include "engine/core/thread_pool.h"
#include "tools/data/dataset.h"

namespace dusknet {

// Runs store these, so the formula never changes.
std::uint64_t checksum(const void* bytes, size_t count);

// Told how much is done; returns false to stop.
using Progress = std::function<bool(int done, int total)>;

// Tries every image, finds its size, its content and what is wrong with it, and keeps the first `cache_bytes` of them.
// False if it was told to stop.
// Given `training`, it keeps patches of the training photos that are too large to keep whole.
bool decode_all(Dataset& data, size_t cache_bytes, ThreadPool& pool, const Progress& progress,
                const Augmentation& training = {});

}  // namespace dusknet
