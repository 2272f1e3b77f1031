// All that a run needs to continue exactly, in one safetensors file. docs/training.md gives the format.
#pragma once

#include "engine/network/optimizer.h"

namespace dusknet {

struct RunState {
  std::uint64_t seed = 0;
  int step = 0;                   // the last one done
  std::uint64_t images_seen = 0;  // also the position in the data
  double best_score = -1;
  ClassSet safe_to_mirror = {};
};

// A line for each layer. A checkpoint stores it, and fits only a network that gives the same. The size may differ.
std::string network_identity(const Blueprint& blueprint);

void save_checkpoint(const std::string& path, const Parameters& parameters, const Optimizer& optimizer,
                     const RunState& state);
// Whether the file is a whole checkpoint.
bool is_checkpoint(const std::string& path);
// Whether the file is a checkpoint that was made when that many images had been seen.
bool checkpoint_is_at(const std::string& path, std::uint64_t images_seen);
// Refuses a checkpoint from another network or optimiser.
RunState load_checkpoint(const std::string& path, Parameters& parameters, Optimizer& optimizer);

}  // namespace dusknet
