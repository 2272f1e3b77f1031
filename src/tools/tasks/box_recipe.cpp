// A detector's recipe.

#include <algorithm>
#include <cmath>

#include "tools/tasks/heads.h"
#include "tools/tasks/recipe.h"

namespace dusknet {
namespace {

// The square root of each box's area, as a share of its photo's.
std::vector<double> object_sides(const Split& split) {
  std::vector<double> sides;
  for (const Example& example : split.examples) {
    for (const Label& truth : example.truths) sides.push_back(std::sqrt(area(truth.box)));
  }
  return sides.empty() ? std::vector{1.0} : sides;
}

bool has_fixed_statistics(const Blueprint& network) {
  for (int layer = 0; layer < network.size(); ++layer) {
    const LayerOptions options = network.layer(layer).options();
    if (const auto* convolution = std::get_if<ConvolutionOptions>(&options);
        convolution != nullptr && convolution->fixed_statistics)
      return true;
  }
  return false;
}

// An object that is larger than a window is learnt only from whole photos. The class with most of those decides.
int steps_between_whole_photos(const Blueprint& network, const Dataset& data) {
  const Size window = network.training().augmentation.window;
  const std::vector<Box> sizes =
      box_sizes(data.train, {.width = network.input().w, .height = network.input().h}, network.letterbox());
  const std::vector<int> counts = data.train.class_counts(data.classes(), data.task());
  std::vector<double> too_large(counts.size());
  auto size = sizes.begin();
  for (const Example& example : data.train.examples) {
    for (const Label& truth : example.truths) {
      if (size->width > static_cast<float>(window.width) || size->height > static_cast<float>(window.height))
        too_large[truth.class_id] += 1.0 / counts[truth.class_id];
      ++size;
    }
  }
  const double share = std::ranges::max(too_large);
  if (share == 0) return 0;
  return static_cast<int>(clamped(1.5 / share, 3.0, 10.0));
}

class BoxRecipe final : public Recipe {
 public:
  Figures figures() const override {
    return {.epochs = 100, .batch = 16, .darknet_subdivisions = 8, .sample_side = 256};
  }

  // Batch norm needs a few images on each rank, unless its statistics are fixed, as an imported detector's will be.
  // Up to a point, each thread gets a sample of its own.
  int batch(const Blueprint& network, bool imported, Hardware hardware) const override {
    constexpr int kMostAtOnce = 16;
    const int at_once = hardware.is_gpu ? kMostAtOnce : std::min(hardware.threads, kMostAtOnce),
              least = imported || has_fixed_statistics(network) ? 4 : 8;
    return round_up(std::max(least, least / 2 * hardware.ranks), at_once * hardware.ranks);
  }

  // A whole detector has more to lose than a backbone under fresh heads.
  double rate(const Blueprint& network) const override { return has_fixed_statistics(network) ? 0.001 : 0.002; }

  Choices choose(Choices choices, const Dataset& data, double pixels) const override {
    const PhotoShapes shapes(data.train);
    const std::vector<double> objects = object_sides(data.train);
    // Past some 30 windows from each photo, more steps only fit those photos better, so spare time goes on detail. A
    // run on few photos still needs its steps.
    constexpr double kEnoughWindows = 30, kWindowSide = 256;
    const double epochs = pixels / (kWindowSide * kWindowSide * data.train.size());
    const double spare = clamped(std::min(epochs / kEnoughWindows, pixels / kUsualPixels), 0.5, 8.0),
                 growth = std::pow(spare, 0.15);

    // Small objects should span two cells of the finest head, and usual ones five. Larger ones still gain from detail,
    // and enlarging a photo helps only a little.
    constexpr double kSmallPixels = 14, kUsualObjectPixels = 40, kDetailedSide = 480, kLeastSide = 256, kMostZoom = 1.3,
                     kMostSide = 3200;
    const double detail = data.has_outlines ? 1.25 : 1;  // an outline needs more pixels than its box
    const double needed =
        detail * growth *
        std::sqrt(kSmallPixels / quantile(objects, 0.1) * kUsualObjectPixels / quantile(objects, 0.5));
    const double wanted = std::max({needed, std::sqrt(needed * kDetailedSide), kLeastSide});
    const double side = std::min({wanted, std::max(kMostZoom * quantile(shapes.sides, 0.5), 192.0), kMostSide});
    if (choices.size.width == 0) choices.size = shapes.size_for(side, 0.2);

    // Small windows give many steps, but the larger objects must fit in them.
    const double fitted = std::sqrt(1.0 * choices.size.width * choices.size.height);
    const double window = std::max(kWindowSide * growth, 2 * quantile(objects, 0.9) * fitted);
    if (choices.window.width == 0)
      choices.window = {.width = std::min(multiple_of_32(window), choices.size.width),
                        .height = std::min(multiple_of_32(window), choices.size.height)};
    constexpr int kPhotosForEarlyLayers = 200;
    if (choices.frozen_stride == 0)
      choices.frozen_stride = spare > 6 && data.train.size() >= kPhotosForEarlyLayers ? 4 : 8;
    return choices;
  }

  // The photos keep their shapes.
  void write_choices(NetworkSpec& cfg, const Choices& choices) const override {
    cfg.net.set({{"width", choices.size.width},
                 {"height", choices.size.height},
                 {"letter_box", 1},
                 {"letter_box_place", "center"},
                 {"letter_box_trim", 32}});
    cfg.net.set({{"window_width", choices.window.width}, {"window_height", choices.window.height}});
  }

  void write_training(NetworkSpec& cfg, const Blueprint& network, const Dataset& data, bool trained) const override {
    // Mosaics cut large objects up, and add nothing to their variety.
    constexpr float kLargeObject = 0.4F;
    cfg.net.set(
        {{"flip", 0}, {"flip_when_safe", 1}, {"mosaic", quantile(object_sides(data.train), 0.5) < kLargeObject}});
    cfg.net.set({{"mosaic_until", 0.85}, {"min_visible", 0.3}, {"saturation", 1.4}, {"exposure", 1.3}, {"hue", 0.015}});
    const bool windows = network.training().augmentation.window.width > 0;
    // Whitening helps the detectors that train on windows. Small networks that start from nothing do worse with it.
    if (windows) cfg.net.set({{"whiten_gradients", 1}, {"whole_every", steps_between_whole_photos(network, data)}});

    for (const int head : network.heads()) {
      const HeadLayer& layer = network.head(head);
      Section& section = cfg.layers[head];
      // A window is filled at any zoom, where a whole photo that is shrunk leaves a border with nothing to learn from.
      section.set({{"jitter", windows ? 0.2 : 0.1}, {"resize", windows ? 1.6 : 1.33}, {"random", 0}});
      if (!takes_our_loss(network)) continue;
      section.set({{"iou_normalizer", 4},
                   {"obj_normalizer", 1},
                   {"cls_normalizer", 2},
                   {"nms_overlap", 0.6},
                   {"nms_merge", 1}});
      if (layer.is_anchor_free()) {
        if (!layer.head({}, nullptr).has_objectness) section.set({{"multi_label", 1}, {"cls_normalizer", 1}});
        continue;
      }
      section.set({{"loss", "dynamic"}});
      if (trained) continue;  // whose outputs must keep their meaning
      cfg.layers[head - 1].set({{"activation", "linear"}});
      section.set({{"new_coords", 0}, {"scale_x_y", 4}});
    }
  }

  void write_outputs(NetworkSpec& cfg, const Blueprint& network, const Dataset& data, bool trained) const override {
    // Trained outputs mean nothing under other anchors.
    const bool keeps_anchors = network.head(network.heads().back()).is_anchor_free() || trained;
    const Anchors anchors = keeps_anchors ? Anchors() : fit_anchors(data.train, network);
    std::string counts;
    for (const int count : data.train.class_counts(data.classes(), data.task()))
      counts += formatted("{}{}", counts.empty() ? "" : ",", count);
    const std::vector<int> layers = network.class_layers();
    for (size_t i = 0; i < layers.size(); ++i) {
      const HeadLayer& head = network.head(network.heads()[i]);
      Section& section = cfg.layers[network.heads()[i]];
      section.set({{"classes", data.classes()}});
      if (head.anchor_count() == std::ssize(anchors.boxes)) section.set({{"anchors", anchors.text(!head.is_region())}});
      if (section.has("counters_per_class")) section.set({{"counters_per_class", counts}});
      cfg.layers[layers[i]].set(
          {{network.layer(layers[i]).kind == "connected" ? "output" : "filters", head.channels_for(data.classes())}});
    }
    if (data.has_outlines && network.outlines() == nullptr) add_outlines(cfg, network);
    if (!data.has_outlines && network.outlines() != nullptr) remove_outlines(cfg, network);
  }
};

}  // namespace

bool takes_our_loss(const Blueprint& detector) {
  return std::ranges::all_of(detector.heads(), [&](int head) {
    return head > 0 && !detector.head(head).is_region() && detector.layer(head - 1).kind == "convolutional";
  });
}

Anchors fit_anchors(const Split& split, const Blueprint& blueprint) {
  const HeadLayer& head = blueprint.head(blueprint.heads().back());
  const Shape unit =
      head.is_region() ? blueprint.infer_shapes(blueprint.input())[blueprint.heads().back()].output : blueprint.input();
  return fit_anchors(box_sizes(split, {unit.w, unit.h}, blueprint.letterbox()), head.anchor_count());
}

const Recipe& box_recipe() {
  static const BoxRecipe recipe;
  return recipe;
}

}  // namespace dusknet
