// Keeps the parameters of all ranks the same.
#pragma once

#include "engine/network/parameters.h"
#include "tools/train/distributed/communicator.h"

namespace dusknet {

// Sums gradients in buckets, each started as soon as the backward pass has left its layers.
class GradientAllReduce {
 public:
  GradientAllReduce(Communicator& ranks, const Parameters& parameters, float* gradients);

  // The gradients of this layer and of all later ones are final.
  void reach(int layer);
  void finish();

 private:
  void start_from(size_t begin);

  Communicator& ranks_;
  const Parameters& parameters_;
  float* gradients_;
  size_t first_, started_;  // of the layers that are not frozen; of the buckets under way
  std::vector<float> sums_;
};

// Copies the leader's `block`, which is laid out as the parameters are.
void broadcast_block(Communicator& ranks, Parameters& parameters, float* block);

// Each rank's batch norm statistics come from its own images.
void average_statistics(Communicator& ranks, Parameters& parameters);

}  // namespace dusknet
