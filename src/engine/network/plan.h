// Which operations run, and where every tensor lies in one block of memory. A plan is made for one input shape.
#pragma once

#include <optional>

#include "engine/network/fusion.h"

namespace dusknet {

// What a caller wants of a network.
struct PlanRequest {
  std::vector<int> outputs;  // layers to be read after forward; in training, the caller also gives their gradients
  bool training = false;
  bool input_gradient = false;
  bool batch_statistics = false;  // without training: batch norm alone acts as in training, and moves its statistics
  bool keep_all = false;          // every layer can be read, at the cost of fusion and of shared memory
  bool exact = false;             // float32, even where the backend has int16
  std::vector<int> given = {};    // layers whose outputs the caller sets, so that nothing before them runs
};

// In floats: from the arena's start, and from one pixel to the next.
struct Placement {
  size_t offset, stride;
};

// A layer's output, or the network's input.
struct PlannedTensor {
  Shape shape;
  std::optional<Placement> values, gradient;
};

struct PlannedLayer {
  enum class Flow { none, overwrites, adds };

  bool training = false, backward = false;

  std::optional<size_t> saved;  // the offset of what forward keeps for backward
  std::vector<Flow> flows;      // to each input's gradient
};

struct Plan {
  std::vector<std::unique_ptr<Operation>> operations;  // the forward pass; backward goes by layers
  std::vector<PlannedLayer> layers;
  std::vector<PlannedTensor> tensors;  // the input first
  size_t floats = 0;

  PlannedTensor& tensor(int layer) { return tensors[layer + 1]; }
  const PlannedTensor& tensor(int layer) const { return tensors[layer + 1]; }
};

Plan make_plan(const Blueprint& blueprint, Shape input, const PlanRequest& request, FusionTarget target = {});

}  // namespace dusknet
