#include "tools/tasks/heads.h"
#include "engine/core/text.h"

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

// The prototypes have twice the finest head's cells along a side. That head's features say what is there, and an early
// layer of the body says where the edges are.
void add_outlines(NetworkSpec& spec, const Blueprint& detector) {
  constexpr int kPrototypes = 8, kFilters = 16;
  constexpr OutlineForm kForm{.shape_side = 7};
  const std::vector<LayerInfo> infos = detector.infer_shapes(detector.input());
  const std::vector<int>& heads = detector.heads();
  const auto features_of = [&](int head) { return detector.layer(head - 1).inputs[0]; };
  // These layers start from nothing, so they learn faster than the rest. Those of 3x3 are depthwise.
  const auto add = [&](int input, int filters, int size, const char* activation) {
    NetworkSpec::Section layer = convolution(input, filters, size, activation);
    if (size > 1) layer.set({{"groups", filters}});
    layer.set({{"learning_rate", 2}});
    return spec.add(layer);
  };
  std::vector<int> maps(1);  // the prototypes come first
  for (const int head : heads)
    maps.push_back(
        add(features_of(head), kForm.values(kPrototypes) * detector.head(head).slots_per_cell(), 1, "linear"));

  const int finest = std::ranges::max(heads, {}, [&](int head) { return infos[head].output.w; });
  int early = finest;
  while (early >= 0 && infos[early].output.w != 2 * infos[finest].output.w) --early;
  int last = add(features_of(finest), kFilters, 1, "swish");
  last = add(add(last, kFilters, 3, "swish"), kFilters, 1, "linear");
  last = spec.add({.name = "upsample", .keys = {{"mode", "bilinear"}}, .inputs = {last}});
  if (early >= 0)
    last = spec.add(
        {.name = "shortcut", .keys = {{"activation", "swish"}}, .inputs = {add(early, kFilters, 1, "linear"), last}});
  maps[0] = add(add(last, kFilters, 3, "swish"), kPrototypes, 1, "swish");
  spec.add({.name = "outlines", .keys = {{"shape", kForm.shape_side}}, .inputs = maps});
}

// Layers that stand before a head cannot go. Nothing reads them, so they never run.
void remove_outlines(NetworkSpec& spec, const Blueprint& detector) {
  spec.layers.resize(detector.heads().back() + 1);
  for (NetworkSpec::Section& layer : spec.layers) {
    if (lowered(layer.name) == "outlines") layer = {.name = "empty", .inputs = {layer.inputs[0]}};
  }
}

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
