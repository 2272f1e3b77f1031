#include "tools/onnx/draft.h"

#include <algorithm>

#include "engine/layers/layer.h"

namespace dusknet {
namespace {

bool has_weights(const DraftLayer& layer) { return layer.section == "convolutional" || layer.section == "connected"; }
bool reads_another(const DraftLayer& layer) {
  return layer.section == "shortcut" || layer.section == "sam" || layer.section == "scale_channels";
}

// False if `layer` cannot be a part of `before`, which nothing else reads.
bool fold(const DraftLayer& layer, DraftLayer& before) {
  if (before.activation != Activation::linear) return false;
  if (layer.section == "activation" && (has_weights(before) || reads_another(before) || before.section == kAffine)) {
    before.activation = layer.activation;
    return true;
  }
  if (layer.section != kAffine || (!has_weights(before) && before.section != kAffine)) return false;
  const size_t depth = before.weights.size() / before.bias.size();
  for (size_t i = 0; i < before.weights.size(); ++i) before.weights[i] *= layer.weights[i / depth];
  for (size_t i = 0; i < before.bias.size(); ++i) before.bias[i] = before.bias[i] * layer.weights[i] + layer.bias[i];
  return true;
}

}  // namespace

int Draft::add(DraftLayer layer) {
  push_back(std::move(layer));
  return static_cast<int>(size()) - 1;
}

std::vector<int> Draft::readers(int layer) const {
  std::vector<int> found;
  for (int other = layer + 1; other < std::ssize(*this); ++other)
    found.insert(found.end(), std::ranges::count(at(other).inputs, layer), other);
  return found;
}

void Draft::simplify(const std::vector<int>& ends) {
  std::vector<int> uses(size()), places(size());
  for (const int end : ends) ++uses[end];
  for (size_t layer = size(); layer-- > 0;) {
    for (const int source : at(layer).inputs) uses[source] += uses[layer] > 0 ? 1 : 0;
  }
  Draft kept;
  for (size_t number = 0; number < size(); ++number) {
    DraftLayer& layer = at(number);
    if (uses[number] == 0) continue;
    const bool sole_reader = !layer.inputs.empty() && uses[layer.inputs[0]] == 1;
    for (int& source : layer.inputs) source = places[source];
    const int before = sole_reader ? layer.inputs[0] : 0;
    places[number] = sole_reader && fold(layer, kept[before]) ? before : kept.add(std::move(layer));
  }
  for (DraftLayer& layer : kept) {
    if (layer.section != kAffine) continue;
    layer.section = "convolutional";
    layer.keys = formatted("filters={0}\nsize=1\ngroups={0}\n", layer.output.c);
  }
  *this = std::move(kept);
}

std::string Draft::sections(NamedTensors& tensors, std::vector<int>& numbers) const {
  std::string text;
  numbers = {kNetworkInput};
  int next = 0;
  const auto write = [&](const std::string& section, const std::string& keys) {
    text += formatted("\n# {}\n[{}]\n{}", next++, section, keys);
  };
  const auto key_for = [&](int layer) {
    constexpr int kNear = 9;
    return std::to_string(next - numbers[layer] <= kNear ? numbers[layer] - next : numbers[layer]);
  };
  // No key can name the input itself.
  if (const std::vector<int> first = readers(0); first.size() > 1 || at(first.at(0)).section == "route") {
    write("empty", "");
    numbers[0] = 0;
  }
  for (auto layer = begin() + 1; layer != end(); ++layer) {
    std::string keys;
    if (layer->section == "route") {
      for (const int source : layer->inputs) keys += formatted("{}{}", keys.empty() ? "layers=" : ",", key_for(source));
      keys += '\n';
    } else if (const int source = layer->inputs[0]; numbers[source] != next - 1) {
      write("route", formatted("layers={}\n", key_for(source)));
    }
    if (reads_another(*layer)) keys += formatted("from={}\n", key_for(layer->inputs[1]));
    keys += layer->keys;
    if (!layer->gamma.empty()) keys += "batch_normalize=1\n";
    if (has_weights(*layer) || reads_another(*layer) || layer->section == "activation")
      keys += formatted("activation={}\n", activation_name(layer->activation));
    for (const auto& [name, values] : {std::pair("weights", &layer->weights),
                                       {"bias", &layer->bias},
                                       {"gamma", &layer->gamma},
                                       {"rolling_mean", &layer->mean},
                                       {"rolling_variance", &layer->variance}}) {
      if (!values->empty()) tensors[formatted("layers.{}.{}", next, name)] = *values;
    }
    numbers.push_back(next);
    write(layer->section, keys);
  }
  return text;
}

}  // namespace dusknet
