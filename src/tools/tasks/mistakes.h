// Where a model and the labels disagree. Either may be the one that is wrong.
#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

constexpr Box kWholePicture{.x = 0.5F, .y = 0.5F, .width = 1, .height = 1};

struct Mistake {
  enum class Kind { wrong_class, invented, badly_placed, missed, badly_outlined };
  static constexpr std::array kNames{"wrong class", "invented", "badly placed", "missed", "badly outlined"};

  Kind kind;
  int example;
  // How sure the model is of its side. For a miss, how far below the threshold its best guess was.
  float confidence;
  std::optional<OutlinedLabel> truth = {};
  std::optional<OutlinedObject> found = {};
};

// `objects` are best first, and go well below the threshold. A classifier has no threshold.
std::vector<Mistake> mistakes_in(const Split& split, int example, const std::vector<OutlinedObject>& objects,
                                 std::optional<float> threshold);

// The most confident first.
void rank(std::vector<Mistake>& mistakes);

}  // namespace dusknet
