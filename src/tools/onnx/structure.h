// What can be told of a graph from its nodes' connections alone, before any shape is known.
//
//   input --> body: all that leads to a learnt weight --> decoding --> selection: top-k or NMS --> outputs
//
// A detector's selection is cut off, since dusknet has its own, and only its settings are kept.
#pragma once

#include <optional>
#include <set>

#include "tools/onnx/model_file.h"

namespace dusknet {

// One node that stands for the seven of a layer norm with no scale. It has the attributes `axis` and `epsilon`.
constexpr const char* kNormalizeOp = "Normalize";

struct Selection {
  float overlap = 1;  // of its NMS; 1 if it has none
  std::optional<float> threshold = {};
  bool multi_label = false;     // a box may have several classes
  bool across_classes = false;  // a box hides those of other classes too
};

struct GraphStructure {
  std::vector<OnnxNode> nodes;  // that the outputs need, each after those that it reads
  std::set<std::string> body;   // by their first outputs
  std::vector<std::string> outputs;
  std::optional<Selection> selection = {};
  std::string prototypes = {};  // a detector's last output, if that is a map which is not decoded; not among `outputs`
};

GraphStructure structure_of(const OnnxFile& file);

}  // namespace dusknet
