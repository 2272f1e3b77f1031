// From a graph's nodes to our layers.
//
// The graph is followed from its input for as long as its nodes are layers. Where a feature map is first reshaped or
// transposed, it leaves the network: that map is an exit. It gets random values, and the rest of the graph is run on
// those, so that import_heads.h can tell which head gives the same results.
#pragma once

#include "tools/onnx/draft.h"
#include "tools/onnx/model_file.h"

namespace dusknet {

struct Exit {
  std::vector<int> parts;  // the layers that it joins, from before any logistic at their ends
  std::vector<float> raw;  // their random values, channels last
  int layer;               // the map itself
  Shape shape;
};

struct ImportedLayers {
  Draft draft;
  std::vector<Exit> exits;         // in the order in which the outputs hold them
  std::vector<OnnxArray> outputs;  // that the exits' values give
  int scores = -1;                 // or else the layer that is a classifier's one output
  bool has_focus = false;          // YOLOX's stem
};

ImportedLayers import_layers(const OnnxFile& file, Shape input);

}  // namespace dusknet
