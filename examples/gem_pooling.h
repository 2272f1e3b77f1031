// A layer of your own: generalised-mean pooling with a learned power (Radenović, Tolias and Chum, 2018).
// Each channel gives y = mean(x^p)^(1/p), which is the average at p = 1 and nears the maximum as p grows.
#pragma once

#include <dusknet/layer.h>

#include <algorithm>
#include <cmath>

class GemPooling : public dusknet::CustomLayer {
 public:
  explicit GemPooling(float power) : first_power_(power) {}

  Shape output_shape(const std::vector<Shape>& x) const override { return {x[0][0], x[0][1], 1, 1}; }
  std::map<std::string, dusknet::Tensor> parameters(const std::vector<Shape>& /*x*/) const override {
    return {{"power", {.shape = {1, 1, 1, 1}, .values = {first_power_}}}};
  }

  void forward(dusknet::LayerTensors& values) const override {
    const std::vector<float>& x = values.inputs[0].values;
    std::vector<float>& y = values.output.values;
    const float p = values.parameters.at("power").values[0];
    const size_t cells = x.size() / y.size();
    for (size_t i = 0; i < x.size(); ++i) y[i / cells] += std::pow(std::max(x[i], kLeast), p);
    for (float& sum : y) sum = std::pow(sum / static_cast<float>(cells), 1 / p);
  }

  // With r = x / y:  dy/dx = r^(p - 1) / cells,  and  dy/dp = y / p * mean(r^p log r).
  void backward(const dusknet::LayerTensors& values, dusknet::LayerTensors& gradients) const override {
    const std::vector<float>&x = values.inputs[0].values, &y = values.output.values;
    const float p = values.parameters.at("power").values[0];
    const size_t cells = x.size() / y.size();
    for (size_t i = 0; i < x.size(); ++i) {
      const float r = std::max(x[i], kLeast) / y[i / cells];
      const float dx = gradients.output.values[i / cells] * std::pow(r, p - 1) / static_cast<float>(cells);
      gradients.inputs[0].values[i] = x[i] > kLeast ? dx : 0;
      gradients.parameters["power"].values[0] += dx * r * std::log(r) * y[i / cells] / p;
    }
  }

 private:
  static constexpr float kLeast = 1e-4F;
  float first_power_;
};
