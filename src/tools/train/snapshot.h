// The model that is validated and saved: a copy of the weights, with batch norm statistics measured for those weights.
//
// Rolling statistics describe the weights of the last hundred steps, and while the rate is high those are far from the
// current ones. A snapshot depends only on the weights and the step, and changes nothing that training reads.
#pragma once

#include "engine/network/engine.h"
#include "tools/train/distributed/communicator.h"
#include "tools/train/loader.h"

namespace dusknet {

class Snapshot {
 public:
  Snapshot(Engine& engine, const Split& split, const TrainConfig& config, int minibatch, Communicator& ranks);

  // `learned` is a block with the weights to use. The trained parameters get the statistics too, so that a checkpoint
  // does not depend on when earlier snapshots were taken. `schedule` decides whether the samples are still mosaics, and
  // a time budget changes it. Every rank must call this.
  void take(const float* learned, const Schedule& schedule, StepContext context);

  Parameters parameters;

 private:
  void measure_statistics(StepContext context);

  Parameters& trained_;
  Communicator& ranks_;
  TrainConfig config_;  // at the network's own size
  int minibatch_, passes_;
  Runner network_;
  Loader loader_;
};

}  // namespace dusknet
