// How a task's network is fitted to a dataset and to a time. docs/training.md gives the rules and their reasons.
#pragma once

#include "engine/network/blueprint.h"
#include "tools/data/anchors.h"

namespace dusknet {

// What is chosen for the data and the time. A request may settle some, and leaves the others 0.
struct Choices {
  Size size;              // of the network's input
  Size window;            // of a detector's training samples
  int frozen_stride = 0;  // a pretrained network is frozen down to it
};

struct Hardware {
  int ranks = 1;
  int threads = 1;  // of each
  bool is_gpu = false;
};

// The rules are written for a run that trains on this many pixels: about three minutes on two older cores.
constexpr double kUsualPixels = 8e8;

// This class is the recipe of a network that has one output for a picture.
class Recipe {
 public:
  struct Figures {
    int epochs = 30;               // of a run that is given no length
    int batch = 32;                // in a cfg that `new` writes
    int darknet_subdivisions = 4;  // of a batch of 64
    int sample_side = 192;         // about that of a training sample, before the size is chosen
  };

  virtual ~Recipe() = default;
  virtual Figures figures() const { return {}; }
  // The batch of a run with no cfg. In a few minutes, many small steps learn more than few large ones.
  virtual int batch(const Blueprint& network, bool imported, Hardware hardware) const;
  // For AdamW, and a network of up to a few million parameters.
  virtual double rate(const Blueprint& /*network*/) const { return 0.002; }
  // Fills in the choices for a run that can train on so many pixels. It reads a few of the photos' headers.
  virtual Choices choose(Choices given, const Dataset& data, double pixels) const;

  // These edit `cfg`, which is a copy of the network's spec.
  virtual void write_choices(NetworkSpec& cfg, const Choices& choices) const;
  // The augmentation and the loss.
  virtual void write_training(NetworkSpec& cfg, const Blueprint& network, const Dataset& data, bool trained) const;
  // The outputs for the data's classes. `trained` says that trained ones will be loaded.
  virtual void write_outputs(NetworkSpec& cfg, const Blueprint& network, const Dataset& data, bool trained) const;
};

const Recipe& plain_recipe();
const Recipe& box_recipe();

// Whether the recipe can give its heads loss=dynamic, which outlines need.
bool takes_our_loss(const Blueprint& detector);
// Fits as many anchors as the last head has, in its unit: pixels, or cells for [region].
Anchors fit_anchors(const Split& split, const Blueprint& blueprint);

// The rest is what recipes share.

// The value that the share `rank` of the values are below.
double quantile(std::vector<double> values, double rank);
int multiple_of_32(double side);
// Whether some class has several times as many examples as another that has any.
bool are_uneven(std::vector<int> counts);

// The aspect ratios and sides of a few of the photos. A side is the square root of an area.
struct PhotoShapes {
  explicit PhotoShapes(const Split& split);
  // An input size that has room for all but `rank` of the photos at that side, whether they are wide or tall.
  Size size_for(double side, double rank) const;

  std::vector<double> aspects, sides;
};

}  // namespace dusknet
