#include "engine/network/parameters.h"

#include <algorithm>
#include <cmath>

namespace dusknet {
namespace {

using Part = ParameterTensor::Part;

// Calls visit(index in a file, index in memory) for every weight, in an order that keeps both in cache.
template <class Visit>
void for_weights(const FilterShape& shape, const Visit& visit) {
  const size_t taps = shape.taps(), channels = shape.channels;
  for (int filter = 0; filter < shape.count; ++filter) {
    const size_t in_file = filter * taps * channels, in_memory = shape.index(filter);
    for (size_t tap = 0; tap < taps; ++tap) {
      for (size_t c = 0; c < channels; ++c) visit(in_file + c * taps + tap, in_memory + (tap * channels + c) * kPanel);
    }
  }
}

std::vector<float> starting_values(const Blueprint& blueprint, const ParameterTensor& tensor, std::uint64_t seed) {
  if (tensor.custom != nullptr)
    return tensor.custom->starting_values(
        Random(seed, 0, 0, Purpose::weights).branch(tensor.layer).branch(tensor.offset));
  std::vector<float> values(tensor.count(), tensor.part == Part::gamma || tensor.part == Part::variance ? 1 : 0);
  const std::vector<float>&mean = blueprint.layer(tensor.layer).start.input_mean,
        &deviation = blueprint.layer(tensor.layer).start.input_std;
  const size_t depth = tensor.filters.depth();
  if (!mean.empty()) {
    for (size_t f = 0; f < mean.size(); ++f) {
      if (tensor.part == Part::bias) values[f] = -mean[f] / deviation[f];
      if (tensor.part == Part::filters) values[f * depth + f % depth] = 1 / deviation[f];
    }
  } else if (tensor.part == Part::filters) {
    Random random = Random(seed, 0, 0, Purpose::weights).branch(tensor.layer);
    const float bound = std::sqrt(2 / static_cast<float>(depth));
    for (float& value : values) value = random.uniform(-bound, bound);
  } else if (tensor.part == Part::bias && std::ranges::binary_search(blueprint.heads(), tensor.layer + 1)) {
    for (int f = 0; f < std::ssize(values); ++f) values[f] = blueprint.head(tensor.layer + 1).initial_bias(f);
  }
  return values;
}

}  // namespace

std::string ParameterTensor::part_name() const {
  constexpr const char* kParts[] = {"bias", "gamma", "rolling_mean", "rolling_variance", "weights"};
  return custom != nullptr ? custom->name : kParts[static_cast<size_t>(part)];
}

std::vector<ParameterTensor> stored_tensors(const Blueprint& blueprint, int layer) {
  if (!blueprint.stores_weights(layer)) return {};
  const WeightShape& shape = blueprint.weights(layer);
  std::vector<ParameterTensor> tensors;
  for (const CustomParameter& own : shape.custom)
    tensors.push_back(
        {.layer = layer, .part = Part::bias, .filters = {static_cast<int>(own.shape().count())}, .custom = &own});
  if (!tensors.empty()) return tensors;

  std::vector<Part> parts{Part::bias};
  if (shape.kind == WeightShape::Kind::connected) parts.push_back(Part::filters);
  if (shape.normalized) parts.insert(parts.end(), {Part::gamma, Part::mean, Part::variance});
  if (shape.kind == WeightShape::Kind::layernorm) parts.push_back(Part::gamma);
  if (shape.kind == WeightShape::Kind::convolutional || shape.kind == WeightShape::Kind::deconvolutional)
    parts.push_back(Part::filters);
  for (const Part part : parts)
    tensors.push_back({.layer = layer,
                       .part = part,
                       .filters = part == Part::filters ? shape.filters : FilterShape{.count = shape.outputs()}});
  return tensors;
}

Parameters::Parameters(const Blueprint& blueprint, const Backend& backend, int blocks)
    : batches_averaged(blueprint.size(), kSettled),
      exact_layers(blueprint.size()),
      blueprint_(blueprint),
      backend_(backend),
      first_{0},
      first_trained_(blueprint.first_unfrozen()) {
  for (int layer = first_trained_; layer < blueprint.size(); ++layer)
    first_trained_ = std::min(first_trained_, blueprint.owner(layer));
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    for (ParameterTensor tensor : stored_tensors(blueprint, layer)) {
      tensor.offset = floats_;
      floats_ += tensor.stored();
      tensors_.push_back(tensor);
    }
    first_.push_back(tensors_.size());
  }
  if (blocks > 1) require_memory(blocks * floats_ * sizeof(float));
  values_.reserve(backend, floats_);
}

Weights Parameters::of_layer(int layer, float* block) const {
  constexpr float* Weights::*kMembers[] = {&Weights::bias, &Weights::gamma, &Weights::mean, &Weights::variance,
                                           &Weights::filters};
  Weights weights;
  for (const ParameterTensor& tensor : tensors(blueprint_.owner(layer))) {
    if (tensor.custom != nullptr) weights.custom.push_back(block + tensor.offset);
    weights.*kMembers[static_cast<size_t>(tensor.part)] = block + tensor.offset;
  }
  return weights;
}

const PreparedConvolution* Parameters::convolution(int layer, ConvolutionUse use) {
  const Weights weights = of_layer(layer, values());
  if (weights.filters == nullptr) return nullptr;
  const std::lock_guard lock(preparing_);
  auto& [prepared, folded_norm, loaded_version] = prepared_[{layer, use.with_epilogue, use.algorithm}];
  const std::uint64_t version = blueprint_.owner(layer) < first_trained_ ? frozen_version_ : version_;
  if (loaded_version == version) return prepared.get();

  const FilterShape& shape = blueprint_.weights(layer).filters;
  Epilogue epilogue;
  if (use.with_epilogue) epilogue = {.activation = blueprint_.layer(layer).activation(), .shift = weights.bias};
  if (use.with_epilogue && weights.gamma != nullptr) {
    const size_t row = round_up(shape.count, kPanel);
    float* scale = folded_norm.reserve(backend_, 2 * row);
    backend_.run(
        FoldNorm{shape.count, weights.gamma, weights.bias, weights.mean, weights.variance, scale, scale + row});
    epilogue.scale = scale;
    epilogue.shift = scale + row;
  }
  if (!prepared) prepared = backend_.prepare(shape, use.algorithm);
  prepared->load(weights.filters, epilogue);
  loaded_version = version;
  return prepared.get();
}

std::vector<float> Parameters::get(const ParameterTensor& tensor, const float* block) const {
  std::vector<float> stored(tensor.part == Part::filters ? tensor.stored() : tensor.count());
  backend_.download(stored.data(), block + tensor.offset, stored.size() * sizeof(float));
  if (tensor.part != Part::filters) return stored;
  std::vector<float> values(tensor.count());
  for_weights(tensor.filters, [&](size_t in_file, size_t in_memory) { values[in_file] = stored[in_memory]; });
  return values;
}

void Parameters::set(const ParameterTensor& tensor, float* block, std::span<const float> values) {
  mark_changed();
  if (tensor.part != Part::filters) return backend_.upload(block + tensor.offset, values.data(), values.size_bytes());
  // A panel at a time, which stays in cache.
  const FilterShape& shape = tensor.filters;
  std::vector<float> panel(shape.panel_size());
  for (int first = 0; first < shape.count;) {
    const int end = shape.depthwise() ? shape.count : (first / shape.per_group() + 1) * shape.per_group();
    const FilterShape part{std::min(kPanel, end - first), 1, shape.channels, shape.height, shape.width};
    if (part.count < kPanel) std::fill(panel.begin(), panel.end(), 0.0F);
    const float* from = &values[static_cast<size_t>(first) * shape.depth()];
    for_weights(part, [&](size_t in_file, size_t in_memory) { panel[in_memory] = from[in_file]; });
    backend_.upload(block + tensor.offset + shape.index(first), panel.data(), panel.size() * sizeof(float));
    first += part.count;
  }
}

void Parameters::load(const NetworkSpec& spec) {
  for (int layer = 0; layer < blueprint_.size(); ++layer) {
    for (const auto& [name, given] : spec.layers[layer].tensors) {
      const std::span own = tensors(layer);
      const auto tensor = std::ranges::find(own, name, &ParameterTensor::part_name);
      if (tensor == own.end() || given.size() != tensor->count() ||
          !std::ranges::all_of(given, [](float value) { return std::isfinite(value); }))
        fail(ErrorKind::weights, {spec.file}, "layers.{}.{} does not fit its layer, or is not finite", layer, name);
      set(*tensor, values(), given);
      if (!tensor->learned()) batches_averaged[layer] = kSettled;
    }
  }
}

NetworkSpec Parameters::spec() const {
  NetworkSpec whole = blueprint_.spec();
  for (const ParameterTensor& tensor : tensors_)
    whole.layers[tensor.layer].tensors[tensor.part_name()] = get(tensor, values());
  return whole;
}

void Parameters::initialize(int layer, std::uint64_t seed) {
  batches_averaged[layer] = 0;
  for (const ParameterTensor& tensor : tensors(layer)) {
    set(tensor, values(), starting_values(blueprint_, tensor, seed));
  }
}

void Parameters::initialize(std::uint64_t seed) {
  for (int layer = 0; layer < blueprint_.size(); ++layer) initialize(layer, seed);
}

}  // namespace dusknet
