// The arguments that name a network, and say where and at what size it runs.
#pragma once

#include "fronts/cli/command.h"
#include "tools/inference/pipeline.h"
#include "tools/model/open_model.h"

namespace dusknet {

// --size, --device, --precision and --threads, which every command takes.
void declare_hardware(Flags& flags, Size& size, Hardware& hardware);
// --nms, --letterbox and --tile.
void declare_boxes(Flags& flags, PredictOptions& options);

void declare_normalization(Flags& flags, std::string& normalization);

enum class WeightsWord { none, optional, required };

struct ModelArguments : ModelRequest {
  Size size;
  Hardware hardware;

  void declare(Flags& flags);
  // A whole model, or a cfg and perhaps its weights.
  void read(Words& words, WeightsWord with_weights);

  ModelFiles files() const;
  Blueprint blueprint() const;
  OpenModel open() const;
};

}  // namespace dusknet
