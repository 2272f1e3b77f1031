// Layers and a loss as a user would write them.
#pragma once

#include "../../examples/gem_pooling.h"
#include "support/checks.h"

namespace dusknet {

// y = a x0 + x1, with an `a` for each channel.
struct Blend2 : CustomLayer {
  std::map<std::string, Tensor> parameters(const std::vector<Shape>& x) const override {
    return {{"a", {.shape = {x[0][1], 1, 1, 1}}}};
  }
  void forward(LayerTensors& values) const override {
    for (size_t i = 0; i < values.output.values.size(); ++i)
      values.output.values[i] =
          values.parameters["a"].values[channel(values, i)] * values.inputs[0].values[i] + values.inputs[1].values[i];
  }
  void backward(const LayerTensors& values, LayerTensors& gradients) const override {
    gradients.inputs[1] = gradients.output;
    for (size_t i = 0; i < values.output.values.size(); ++i) {
      const float dy = gradients.output.values[i];
      gradients.inputs[0].values[i] = dy * values.parameters.at("a").values[channel(values, i)];
      gradients.parameters["a"].values[channel(values, i)] += dy * values.inputs[0].values[i];
    }
  }
  static size_t channel(const LayerTensors& values, size_t i) {
    const Shape& shape = values.output.shape;
    return i / shape[3] / shape[2] % shape[1];
  }
};

// Cross-entropy of probabilities, against values or masks.
struct LogLoss : CustomLoss {
  double loss(const LayerTensors& values, const LossTargets& targets, LayerTensors& gradients) const override {
    const Values& p = values.inputs[0].values;
    const size_t classes = values.inputs[0].shape[1], cells = p.size() / values.inputs[0].shape[0] / classes;
    double sum = 0;
    for (size_t i = 0; i < p.size(); ++i) {
      const double target =
          targets.masks.empty()
              ? targets.values.values[i]
              : (targets.masks[i / cells / classes].classes[i % cells] == i / cells % classes ? 1.0 : 0.0) /
                    static_cast<double>(cells);
      sum -= target * std::log(p[i]);
      gradients.inputs[0].values[i] = static_cast<float>(-target / p[i]);
    }
    return sum;
  }
};

inline CustomLayers own_layers() {
  return {{"gem", [](const LayerKeys& keys) { return std::make_shared<GemPooling>(keys.number("power", 3)); }},
          {"blend", [](const LayerKeys&) { return std::make_shared<Blend2>(); }},
          {"log_loss", [](const LayerKeys&) { return std::make_shared<LogLoss>(); }}};
}

// Layer 0 is read twice, and by the blend through a view of a wider tensor.
constexpr const char* kOwnNetwork =
    "[net] width=12 height=12 channels=3 batch=8 max_batches=40 optimizer=adamw learning_rate=.02 ema_decay=.9 "
    "max_crop=14 [conv] filters=4 size=3 pad=1 activation=tanh [conv] filters=4 activation=tanh [blend] from=0 "
    "[route] layers=-1,0 [activation] activation=logistic [gem] power=2 [connected] output=2 activation=linear "
    "[softmax] [log_loss]";

}  // namespace dusknet
