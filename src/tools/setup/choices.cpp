#include "tools/setup/choices.h"

#include <algorithm>
#include <cmath>

#include "engine/core/stopwatch.h"
#include "engine/network/runner.h"

namespace dusknet {
namespace {

// The value that `rank` of them are below.
double quantile(std::vector<double> values, double rank) {
  const auto chosen = values.begin() + static_cast<ptrdiff_t>(rank * static_cast<double>(values.size()));
  std::ranges::nth_element(values, chosen);
  return *chosen;
}

int multiple_of_32(double side) { return 32 * std::max(2, static_cast<int>(std::lround(side / 32))); }

// Of a few photos. A side is the square root of an area.
struct Shapes {
  std::vector<double> aspects, sides;

  explicit Shapes(const Split& split) {
    constexpr int kSampled = 50;
    constexpr double kMostAspect = 4;
    for (int i = 0; i < split.size(); i += divide_up(split.size(), kSampled)) {
      const Example& example = split.examples[i];
      const auto [width, height] = example.size.width > 0 ? example.size : image_size(example.path);
      aspects.push_back(clamped(1.0 * width / height, 1 / kMostAspect, kMostAspect));
      sides.push_back(std::sqrt(1.0 * width * height));
    }
  }

  // That has room for all but `rank` of the photos at that side, whether they are wide or tall.
  Size size_for(double side, double rank) const {
    return {.width = multiple_of_32(side * std::sqrt(quantile(aspects, 1 - rank))),
            .height = multiple_of_32(side / std::sqrt(quantile(aspects, rank)))};
  }
};

// As shares of their photos' sides.
std::vector<double> object_sides(const Split& split) {
  std::vector<double> sides;
  for (const Example& example : split.examples) {
    for (const Label& truth : example.truths) sides.push_back(std::sqrt(area(truth.box)));
  }
  return sides.empty() ? std::vector{1.0} : sides;
}

// The rules below are written for a run of this many pixels: about three minutes on two older cores.
constexpr double kUsualPixels = 8e8;

Choices for_classifier(Choices choices, const Shapes& shapes, double pixels) {
  constexpr double kMostZoom = 3, kImageNetSide = 224, kLeastSide = 160;  // the backbone shrinks by 32
  const double side = clamped(192 * std::pow(pixels / kUsualPixels, 0.2), kLeastSide, kImageNetSide);
  if (choices.size.width == 0)
    choices.size = shapes.size_for(std::min(kMostZoom * quantile(shapes.sides, 0.5), side), 0.5);
  if (choices.frozen_stride == 0) choices.frozen_stride = pixels < kUsualPixels ? 16 : 8;
  return choices;
}

}  // namespace

double pixels_in(double seconds, const Blueprint& blueprint, const Options& options) {
  constexpr int kSide = 192, kRuns = 5;
  constexpr double kStepsCost = 2.5;  // against predicting its samples
  Engine engine(blueprint.rebuilt(blueprint.spec()),
                {.device = options.device, .precision = "float32", .threads = options.threads});
  Runner network(engine.parameters, {.outputs = blueprint.raw_outputs()});
  const Shape input{.n = 2, .c = blueprint.input().c, .h = kSide, .w = kSide};
  network.resize(blueprint.fits(input) ? input : blueprint.input());
  double least = INFINITY;
  for (int run = 0; run < kRuns; ++run) {
    const Stopwatch clock;
    network.forward();
    engine.backend->wait();
    least = std::min(least, clock.seconds());
  }
  // To a power of 2, so that a machine nearly always gives the same answer.
  return kUsualPixels * std::exp2(std::round(std::log2(seconds * network.shape(kNetworkInput).pixels() /
                                                       (kStepsCost * least) / kUsualPixels)));
}

Choices choose(Choices choices, const Dataset& data, double pixels) {
  const Shapes shapes(data.train);
  if (data.task() == TaskKind::classify) return for_classifier(choices, shapes, pixels);
  const std::vector<double> objects = object_sides(data.train);
  const double wealth = clamped(pixels / kUsualPixels, 0.25, 8.0);

  // Small objects should span two cells of the finest head, and usual ones five. Larger ones still gain from detail,
  // and enlarging a photo helps only a little.
  constexpr double kSmallPixels = 14, kUsualObjectPixels = 40, kDetailedSide = 480, kLeastSide = 256, kMostZoom = 1.3,
                   kMostSide = 3200;
  const double needed = std::sqrt(kSmallPixels / quantile(objects, 0.1) * kUsualObjectPixels / quantile(objects, 0.5));
  const double wanted = std::max({needed, std::sqrt(needed * kDetailedSide), kLeastSide});
  const double side =
      std::min({wanted * std::pow(wealth, 0.1), std::max(kMostZoom * quantile(shapes.sides, 0.5), 192.0), kMostSide});
  if (choices.size.width == 0) choices.size = shapes.size_for(side, 0.2);

  // Small windows give many steps, but the larger objects must fit in them.
  const double fitted = std::sqrt(1.0 * choices.size.width * choices.size.height);
  const double window = std::max(256 * std::pow(wealth, 0.1), 2 * quantile(objects, 0.9) * fitted);
  if (choices.window.width == 0)
    choices.window = {.width = std::min(multiple_of_32(window), choices.size.width),
                      .height = std::min(multiple_of_32(window), choices.size.height)};
  if (choices.frozen_stride == 0) choices.frozen_stride = wealth < 4 ? 8 : 4;
  return choices;
}

}  // namespace dusknet
