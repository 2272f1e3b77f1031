// From a graph's nodes to our layers.
//
// The graph is followed from its input for as long as its nodes are layers. Where a feature map is reshaped or
// transposed after the graph's body, it leaves the network: that map is an exit. It gets random values, and the rest of
// the graph is run on those, so that import_heads() can tell which head gives the same results.
#pragma once

#include <functional>
#include "tools/onnx/evaluate.h"
#include "tools/onnx/model_file.h"
#include "tools/onnx/rewrite.h"
#include "tools/onnx/structure.h"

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
  std::optional<int> scores;       // or else the layer that gives the first output, a row or a map
  std::optional<int> prototypes;   // the layer that gives those of a detector's outlines
};

ImportedLayers import_layers(const OnnxFile& file, const GraphStructure& structure, Shape input);

// Finds which of our heads decodes a graph's exits as the rest of that graph does, by comparing their results.

struct ImportedHeads {
  std::vector<int> layers;  // none if no head gives the graph's outputs
  int classes = 0;
  bool has_objectness = true;
  std::optional<int> outlines = {};
};

// Adds those heads to the imported layers, after any [outlines].
ImportedHeads import_heads(ImportedLayers& imported);

// The operators that read one map through windows: convolutions, products, pooling, padding and resizing.

struct WindowedInput {
  Shape shape;               // of the layer that is read
  Integers sides;            // as the graph has them
  std::vector<int> corners;  // of its 2x2 blocks, in the order in which the graph has sliced them into channels
  std::function<std::optional<int>(Size)> layer_of_size;  // an earlier one
};

bool is_windowed(const std::string& op);
// A chain of layers, which may be empty, which lack their first inputs. `constants` are the node's other inputs.
std::vector<Section> windowed_layers(const OnnxNode& node, const OnnxInputs& constants, const WindowedInput& x);

}  // namespace dusknet
