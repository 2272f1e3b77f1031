#include "tools/tasks/recipe.h"

#include <algorithm>
#include <cmath>

namespace dusknet {

double quantile(std::vector<double> values, double rank) {
  const auto chosen = values.begin() + static_cast<ptrdiff_t>(rank * static_cast<double>(values.size()));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

int multiple_of_32(double side) { return 32 * std::max(2, static_cast<int>(std::lround(side / 32))); }

bool are_uneven(std::vector<int> counts) {
  constexpr int kSeveralTimes = 3;
  std::erase(counts, 0);
  return !counts.empty() && std::ranges::max(counts) >= kSeveralTimes * std::ranges::min(counts);
}

PhotoShapes::PhotoShapes(const Split& split) {
  constexpr int kSampled = 50;
  constexpr double kMostAspect = 4;
  for (int i = 0; i < split.size(); i += divide_up(split.size(), kSampled)) {
    const Example& example = split.examples[i];
    const auto [width, height] = example.size.width > 0 ? example.size : image_size(example.path);
    aspects.push_back(clamped(1.0 * width / height, 1 / kMostAspect, kMostAspect));
    sides.push_back(std::sqrt(1.0 * width * height));
  }
}

Size PhotoShapes::size_for(double side, double rank) const {
  return {.width = multiple_of_32(side * std::sqrt(quantile(aspects, 1 - rank))),
          .height = multiple_of_32(side / std::sqrt(quantile(aspects, rank)))};
}

// Batch norm needs a few images on each rank.
int Recipe::batch(const Blueprint& /*network*/, bool /*imported*/, Hardware hardware) const {
  return std::max(hardware.is_gpu ? 32 : 16, 4 * hardware.ranks);
}

Choices Recipe::choose(Choices choices, const Dataset& data, double pixels) const {
  constexpr double kMostZoom = 3, kImageNetSide = 224, kLeastSide = 160;  // the backbone shrinks by 32
  const PhotoShapes shapes(data.train);
  const double side = clamped(192 * std::pow(pixels / kUsualPixels, 0.2), kLeastSide, kImageNetSide);
  if (choices.size.width == 0)
    choices.size = shapes.size_for(std::min(kMostZoom * quantile(shapes.sides, 0.5), side), 0.5);
  if (choices.frozen_stride == 0) choices.frozen_stride = pixels < kUsualPixels ? 16 : 8;
  return choices;
}

// The network sees all of each photo.
void Recipe::write_choices(NetworkSpec& cfg, const Choices& choices) const {
  cfg.net.set({{"width", choices.size.width}, {"height", choices.size.height}, {"center_crop", 0}});
  if (!cfg.net.has("task") || cfg.net.find("task")->value == "classify") cfg.net.set({{"max_ratio", 1.2}});
}

// A mirror turns a left arrow into a right one, and b into d, and no class's name is sure to say so.
void Recipe::write_training(NetworkSpec& cfg, const Blueprint& /*network*/, const Dataset& data,
                            bool /*trained*/) const {
  cfg.net.set({{"flip", 0}});
  const bool uneven =
      data.task() == TaskKind::classify && are_uneven(data.train.class_counts(data.classes(), data.task()));
  if (uneven || data.task() == TaskKind::segment) cfg.net.set({{"balance_classes", 1}});
}

void Recipe::write_outputs(NetworkSpec& cfg, const Blueprint& network, const Dataset& data, bool /*trained*/) const {
  for (const int layer : network.class_layers())
    cfg.layers[layer].set({{network.layer(layer).kind == "connected" ? "output" : "filters", data.classes()}});
}

const Recipe& plain_recipe() {
  static const Recipe recipe;
  return recipe;
}

}  // namespace dusknet
