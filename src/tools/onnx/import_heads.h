// Finds which of our heads decodes a graph's exits as the rest of that graph does, by comparing their results.
#pragma once

#include "tools/onnx/import_layers.h"

namespace dusknet {

struct ImportedHeads {
  std::vector<int> layers;  // none if no head gives the graph's outputs
  int classes = 0;
  bool has_objectness = true;
};

// Adds those heads to the imported layers.
ImportedHeads import_heads(ImportedLayers& imported);

}  // namespace dusknet
