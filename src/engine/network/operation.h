// A step of the forward pass. It stands for one layer, or for several that are fused.
#pragma once

#include "engine/network/parameters.h"

namespace dusknet {

// This class runs one layer as it is written; fusion.cpp derives faster ones for inference.
class Operation {
 public:
  Operation(const Layer& first_layer, int number)
      : first(number), last(number), inputs(first_layer.inputs), layer_(first_layer) {}
  virtual ~Operation() = default;

  // Before the first run, and whenever the parameters have changed.
  virtual void prepare(Parameters& /*parameters*/) {}
  // `state` is the first layer's, but its x and y are the operation's inputs and output.
  virtual void run(LayerState& state, const Pass& pass) const { layer_.forward(state, pass); }

  int first, last;          // the layers that it covers; only the last one's output is stored
  std::vector<int> inputs;  // the layers that it reads

 private:
  const Layer& layer_;
};

}  // namespace dusknet
