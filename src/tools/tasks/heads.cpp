#include "tools/tasks/heads.h"

#include <algorithm>

namespace dusknet {
namespace {

constexpr int kHeadFilters = 64;

NetworkSpec::Section convolution(int input, int filters, int size, const char* activation) {
  return {.name = "convolutional",
          .keys = {{"filters", filters}, {"size", size}, {"pad", 1}, {"activation", activation}},
          .inputs = {input}};
}

// The body's last map, and before it the end of its middle block, or of its last block at each of two finer strides.
std::vector<int> maps_to_read(const Blueprint& classifier, int tokens) {
  const std::vector<LayerInfo> infos = classifier.infer_shapes(classifier.input());
  int top = classifier.size() - 1;
  while (classifier.layer(top).start.pytorch_names.empty() || infos[top].output.pixels() == 1) --top;
  std::vector<int> maps{top};
  for (int layer = top; layer > 0 && maps.size() < (tokens >= 0 ? 2U : 3U); --layer) {
    const bool is_next = tokens >= 0 ? layer <= (tokens + top) / 2 : infos[layer].output.w > infos[maps[0]].output.w;
    if (classifier.layer(layer).kind == "shortcut" && is_next) maps.insert(maps.begin(), layer);
  }
  return maps;
}

void freeze_all_so_far(NetworkSpec& spec) {
  spec.layers.back().set({{"stopbackward", 1}});
  spec.net.set({{"kept_views", 1}});
}

NetworkSpec with_frozen_body(const Blueprint& classifier) {
  NetworkSpec spec = classifier.spec();
  int last = classifier.class_layers().back();
  if (classifier.layer(last - 1).kind == "dropout") --last;
  spec.layers.resize(last);
  // So that one rate suits any body.
  spec.add({.name = "layernorm"});
  freeze_all_so_far(spec);
  const NetworkSpec::Section dropout{.name = "dropout", .keys = {{"probability", 0.2}}};
  spec.add(convolution(spec.add(dropout), 4 * kHeadFilters, 1, "relu"));
  spec.add(convolution(spec.add(dropout), classifier.classes(), 1, "linear"));
  spec.add({.name = "softmax"});
  return spec;
}

}  // namespace

NetworkSpec with_head_for(const Blueprint& classifier, TaskKind task, bool kept) {
  if (task == TaskKind::classify) return kept ? with_frozen_body(classifier) : classifier.spec();
  NetworkSpec spec = classifier.spec();
  int tokens = classifier.size() - 1;
  while (tokens >= 0 && classifier.layer(tokens).kind != "tokens") --tokens;
  std::vector<int> maps = maps_to_read(classifier, tokens);
  spec.layers.resize(maps.back() + 1);
  for (int& map : maps) {
    map = spec.add({.name = "layernorm", .inputs = {map}});
    if (tokens >= 0) map = spec.add({.name = "cells", .inputs = {map, tokens - 1}});
  }
  if (kept) freeze_all_so_far(spec);

  int sum = 0;
  for (const int map : maps) {
    int own = spec.add(convolution(map, kHeadFilters, 1, "linear"));
    if (map != maps[0] && tokens < 0)
      own = spec.add({.name = "upsample", .keys = {{"mode", "bilinear"}}, .inputs = {own, sum}});
    sum = map == maps[0] ? own
                         : spec.add({.name = "shortcut",
                                     .keys = {{"activation", map == maps.back() ? "relu" : "linear"}},
                                     .inputs = {own, sum}});
  }
  int last = spec.add(convolution(sum, kHeadFilters, 3, "relu"));
  if (task == TaskKind::segment) {
    last = spec.add({.name = "deconvolutional",
                     .keys = {{"filters", kHeadFilters / 2}, {"size", 2}, {"stride", 2}, {"activation", "relu"}}});
  } else {
    last = spec.add({.name = "avgpool"});
  }
  spec.add(convolution(last, 2, 1, "linear"));
  spec.add({.name = "cost", .keys = {{"type", task == TaskKind::regress ? "smooth" : "sse"}}});
  // A zoom could cut off what is counted or measured.
  spec.net.set({{"task", kTaskWords[static_cast<size_t>(task)]},
                {"max_ratio", task == TaskKind::segment ? 1.4 : 1},
                {"label_smooth_eps", 0}});
  return spec;
}

}  // namespace dusknet
