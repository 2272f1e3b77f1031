// The weights that a run starts from.
#pragma once

#include "engine/network/weights_file.h"
#include "tools/model/backbone.h"
#include "tools/model/model_files.h"

namespace dusknet {

struct Start {
  std::string name;                       // as the user would give it; empty for a start from scratch
  std::string weights = {};               // a file with no cfg of its own: the run's first layers, or a state dict
  std::optional<Backbone> backbone = {};  // where that file came from a hub
  std::optional<ModelFiles> model = {};   // or else a cfg with its weights
  std::string stands_in_for = {};         // the usual start, if that could not be had
};

// From the start as far as it goes, and fresh elsewhere. Where the start names its classes, each one's outputs go to
// the class of that name in `data`.
LoadedWeights start_parameters(Parameters& parameters, std::uint64_t seed, const Start& start, const Dataset& data,
                               const Warn& warn, const Warn& note);

}  // namespace dusknet
