// From a graph's nodes to our layers.
//
// The graph is followed from its input for as long as its nodes are layers. Where a feature map is first reshaped or
// transposed, it leaves the network: that map is an exit. It gets random values, and the rest of the graph is run on
// those, so that import_heads.h can tell which head gives the same results.
#pragma once

#include "tools/onnx/model_file.h"
#include "tools/onnx/rewrite.h"

namespace dusknet {

struct Exit {
  std::vector<int> parts;  // the layers that it joins, from before any logistic at their ends
  std::vector<float> raw;  // their random values, channels last
  int layer;               // the map itself
  Shape shape;
};

struct ImportedLayers {
  explicit ImportedLayers(Shape input) : shapes(input) {}
  // Returns its number.
  int add(Section layer) {
    shapes.add(layer);
    spec.layers.push_back(std::move(layer));
    return static_cast<int>(spec.layers.size()) - 1;
  }

  NetworkSpec spec;
  LayerShapes shapes;
  std::vector<Exit> exits;         // in the order in which the outputs hold them
  std::vector<OnnxArray> outputs;  // that the exits' values give
  std::optional<int> scores;       // or else the layer that is a classifier's one output
};

ImportedLayers import_layers(const OnnxFile& file, Shape input);

}  // namespace dusknet
