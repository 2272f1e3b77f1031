// Which example each sample of a run shows.
#pragma once

#include "engine/network/blueprint.h"
#include "tools/data/holdout.h"

namespace dusknet {

// The example at `position` of an endless series of epochs, each in an order of its own.
int example_at(std::uint64_t position, int examples, std::uint64_t seed);

// Under balance_classes, a classifier's classes take turns, and each has its own epochs.
class ExampleOrder {
 public:
  ExampleOrder(const Split& split, const Blueprint& blueprint, const PhotoSet& left_out = {});

  struct Turn {
    int example;
    std::uint64_t epoch;  // how often it has been shown before
  };
  Turn at(std::uint64_t position, std::uint64_t seed) const;

 private:
  std::vector<std::vector<int>> groups_;
};

}  // namespace dusknet
