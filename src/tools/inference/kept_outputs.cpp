#include "tools/inference/kept_outputs.h"

#include <algorithm>
#include <cmath>

#include "engine/core/platform/resources.h"

namespace dusknet {
namespace {

KeptOutputs::Rounded rounded_output(const View& output) {
  constexpr float kTopLevel = 32767;
  float largest = 1e-30F;
  for (size_t i = 0; i < output.count(); ++i) {
    if (!std::isfinite(output[i]))
      fail(ErrorKind::weights, {}, "the frozen layers' output is not finite; are the weights for another cfg?");
    largest = std::max(largest, std::abs(output[i]));
  }
  KeptOutputs::Rounded rounded{.scale = largest / kTopLevel, .levels = std::vector<std::int16_t>(output.count())};
  for (size_t i = 0; i < output.count(); ++i) {
    const float level = output[i] / largest * kTopLevel;
    rounded.levels[i] = static_cast<std::int16_t>(level + std::copysign(0.5F, level));
  }
  return rounded;
}

}  // namespace

KeptOutputs::KeptOutputs(Parameters& parameters)
    : layers_(parameters.blueprint().kept_layers()),
      body_(parameters, {.outputs = layers_}),
      most_bytes_(std::min(kMostBytes, available_memory() / 2)) {}

size_t KeptOutputs::bytes_for(const Blueprint& blueprint, Shape picture) {
  const std::vector<LayerInfo> infos = blueprint.infer_shapes(picture);
  size_t values = 0;
  for (const int layer : blueprint.kept_layers())
    values += (layer == kNetworkInput ? picture : infos[layer].output).count();
  return values * sizeof(std::int16_t);
}

// A picture runs alone, so that its outputs depend on no batch.
KeptOutputs::OfPicture KeptOutputs::of(Shape shape, std::span<const float> pixels) {
  const size_t key = std::hash<std::string_view>()({reinterpret_cast<const char*>(pixels.data()), pixels.size_bytes()});
  if (const auto found = kept_.find(key); found != kept_.end()) return found->second;
  body_.resize(shape);
  body_.set_input(pixels);
  body_.forward();
  const auto outputs = std::make_shared<std::vector<Rounded>>();
  for (const int layer : layers_) outputs->push_back(rounded_output(body_.copy_output(layer, values_)));
  if (is_full()) return outputs;
  constexpr size_t kBookkeeping = 256;
  for (const Rounded& output : *outputs) bytes_ += output.levels.size() * sizeof(std::int16_t) + kBookkeeping;
  return kept_[key] = outputs;
}

void KeptOutputs::give(std::span<const OfPicture> pictures, Runner& head) {
  for (size_t i = 0; i < layers_.size(); ++i) {
    values_.resize(std::max(values_.size(), head.shape(layers_[i]).count()));
    float* to = values_.data();
    for (const OfPicture& picture : pictures) {
      const Rounded& output = (*picture)[i];
      to = std::transform(output.levels.begin(), output.levels.end(), to,
                          [scale = output.scale](float level) { return scale * level; });
    }
    head.set_given(layers_[i], values_);
  }
}

}  // namespace dusknet
