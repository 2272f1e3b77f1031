// What is chosen for the data and the time, when the request leaves it open. docs/training.md gives the rules.
#pragma once

#include "engine/network/engine.h"
#include "tools/data/dataset.h"

namespace dusknet {

struct Choices {
  Size size;              // of the network's input
  Size window;            // of a detector's training samples
  int frozen_stride = 0;  // a pretrained network is frozen down to it
};

// How many pixels of samples this machine can train the network on in that time. It times a few small predictions.
double pixels_in(double seconds, const Blueprint& blueprint, const Options& options);

// Fills in those that are 0, for a run that can train on so many pixels. It reads a few of the photos' headers.
Choices choose(Choices given, const Dataset& data, double pixels);

}  // namespace dusknet
