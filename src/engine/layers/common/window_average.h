// The layers that only gather through an index: average pooling, padding and upsampling. Each builds its own tables.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

class WindowAverageLayer : public Layer {
 public:
  using Layer::Layer;

  void forward(LayerState& state, const Pass& pass) const final {
    pass.run(WindowAverage<float>{state.index, volume<const float>(state.x[0]), volume(state.y), scale_, fill_});
  }
  void backward(LayerState& state, const Pass& pass) const final {
    pass.run(WindowAverageBackward<float>{state.index, volume<const float>(state.dy), volume(state.dx[0]),
                                          state.dx[0].add, scale_});
  }

 protected:
  float scale_ = 1, fill_ = 0;
};

}  // namespace dusknet
