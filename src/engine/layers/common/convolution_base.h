// What [convolutional] and [connected] share: they differ only in their windows.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

class ConvolutionBase : public Layer {
 public:
  explicit ConvolutionBase(const LayerSource& source);

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const final;
  void reshape(LayerState& state, const Backend& backend) const final;
  void forward(LayerState& state, const Pass& pass) const final;
  void backward(LayerState& state, const Pass& pass) const final;
  LayerOptions options() const final { return options_; }

 protected:
  ConvolutionOptions options_;
};

}  // namespace dusknet
