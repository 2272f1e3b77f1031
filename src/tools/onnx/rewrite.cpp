#include "tools/onnx/rewrite.h"

#include <algorithm>
#include <utility>

namespace dusknet {
namespace {

bool is_affine(const Section& layer) {
  const Key *filters = layer.find("filters"), *groups = layer.find("groups");
  return layer.name == "convolutional" && filters != nullptr && groups != nullptr && filters->value == groups->value &&
         layer.keys.size() == 4 && layer.tensors.at("weights").size() == layer.tensors.at("bias").size() &&
         layer.has("size") && layer.has("activation");
}

// False if `layer` cannot be a part of `before`, which nothing else reads.
bool fold(const Section& layer, Section& before) {
  const bool is_norm = before.name == "layernorm" && is_affine(layer) && activation_of(layer) == Activation::linear;
  if (!is_norm &&
      (!before.has("activation") || before.name == "activation" || activation_of(before) != Activation::linear))
    return false;
  if (layer.name != "activation") {
    if (!is_affine(layer) || before.tensors.size() != 2 || before.name == "deconvolutional") return false;
    const std::vector<float>&scales = layer.tensors.at("weights"), &shifts = layer.tensors.at("bias");
    std::vector<float>&weights = before.tensors.at(is_norm ? "gamma" : "weights"), &bias = before.tensors.at("bias");
    const size_t depth = weights.size() / bias.size();
    for (size_t i = 0; i < weights.size(); ++i) weights[i] *= scales[i / depth];
    for (size_t i = 0; i < bias.size(); ++i) bias[i] = bias[i] * scales[i] + shifts[i];
  }
  if (!is_norm) before.set({{"activation", activation_name(activation_of(layer))}});
  return true;
}

}  // namespace

LayerShapes::LayerShapes(Shape input, const NetworkSpec& spec) : shapes_{input} {
  for (const Section& layer : spec.layers) add(layer);
}

void LayerShapes::add(const Section& layer) {
  std::vector<Shape> inputs(layer.inputs.size());
  std::ranges::transform(layer.inputs, inputs.begin(), [&](int source) { return (*this)[source]; });
  shapes_.push_back(make_lone_layer(layer)->infer_shape(inputs, /*training=*/false).output);
}

Section affine_layer(std::vector<float> scales, std::vector<float> shifts) {
  return {.name = "convolutional",
          .keys = {{"filters", scales.size()}, {"size", 1}, {"groups", scales.size()}, {"activation", "linear"}},
          .tensors = {{"weights", std::move(scales)}, {"bias", std::move(shifts)}}};
}

int input_readers(const NetworkSpec& spec) {
  std::ptrdiff_t readers = 0;
  for (const Section& layer : spec.layers) readers += std::ranges::count(layer.inputs, kNetworkInput);
  return static_cast<int>(readers);
}

void insert_after(NetworkSpec& spec, int layer, Section added) {
  for (Section& other : spec.layers) {
    for (int& source : other.inputs) source += source >= layer ? 1 : 0;
  }
  added.inputs = {layer};
  spec.layers.insert(spec.layers.begin() + layer + 1, std::move(added));
}

void bypass_routes(NetworkSpec& spec) {
  const auto only_renames = [](const Section& layer) {
    return layer.name == "route" && layer.inputs.size() == 1 && !layer.has("groups");
  };
  for (Section& layer : spec.layers) {
    for (int& source : layer.inputs) {
      if (source != kNetworkInput && only_renames(spec.layers[source])) source = spec.layers[source].inputs[0];
    }
  }
}

void simplify(NetworkSpec& spec, const std::vector<int>& ends) {
  std::vector<Section> layers = std::exchange(spec.layers, {});
  std::map<int, int> uses, numbers{{kNetworkInput, kNetworkInput}};
  for (const int end : ends) ++uses[end];
  for (int layer = static_cast<int>(layers.size()) - 1; layer >= 0; --layer) {
    for (const int source : layers[layer].inputs) uses[source] += uses[layer] > 0 ? 1 : 0;
  }

  for (int number = 0; number < std::ssize(layers); ++number) {
    Section& layer = layers[number];
    if (uses[number] == 0) continue;
    const bool sole_reader = layer.inputs[0] != kNetworkInput && uses[layer.inputs[0]] == 1;
    for (int& source : layer.inputs) source = numbers[source];
    if (sole_reader && fold(layer, spec.layers[layer.inputs[0]])) {
      numbers[number] = layer.inputs[0];
    } else {
      numbers[number] = static_cast<int>(spec.layers.size());
      spec.layers.push_back(std::move(layer));
    }
  }
}

NetworkSpec routed(NetworkSpec spec) {
  // No key can name the network's input.
  if (input_readers(spec) > 1 || spec.layers.at(0).name == "route")
    insert_after(spec, kNetworkInput, {.name = "empty"});
  std::vector<int> numbers;
  for (Section& layer : std::exchange(spec.layers, {})) {
    for (int& source : layer.inputs) source = source == kNetworkInput ? source : numbers[source];
    std::erase_if(layer.keys, [](const Key& key) { return key.name == "layers" || key.name == "from"; });
    layer.origin = {};  // whose comment may give its old number
    numbers.push_back(spec.add(std::move(layer)));
  }
  return spec;
}

}  // namespace dusknet
