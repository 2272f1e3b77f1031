// The operators that read one map through windows: convolutions, products, pooling, padding and resizing.
#pragma once

#include "tools/onnx/evaluate.h"
#include "tools/onnx/rewrite.h"

namespace dusknet {

struct WindowedInput {
  Shape shape;               // of the layer that is read
  Integers sides;            // as the graph has them
  std::vector<int> corners;  // of its 2x2 blocks, in the order in which the graph has sliced them into channels
};

bool is_windowed(const std::string& op);
// A chain of layers, which may be empty, with no inputs set. `constants` are the node's other inputs.
std::vector<Section> windowed_layers(const OnnxNode& node, const OnnxInputs& constants, const WindowedInput& x);

}  // namespace dusknet
