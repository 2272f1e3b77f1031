// What [softmax] and [cost] share: both compare their output with target values, or with masks.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

class ClassLossLayer : public Layer {
 public:
  using Layer::Layer;

 protected:
  static size_t saved_costs(Shape x, bool training) { return training ? kCostFloats * x.count() : 0; }

  // Puts the loss's gradient in dx, with `passed` added to it if there is one.
  static void add_loss(ClassLossKind loss, float scale, const View& passed, const LayerState& state, const Pass& pass) {
    auto* costs = reinterpret_cast<Costs*>(state.saved);
    pass.run(ClassLoss{loss, scale, state.y, passed, pass.targets, state.dx[0], costs});
    pass.report(costs, state.y.count());
  }

  static void add_mask_loss(Squashing squashing, float scale, const View& passed, const LayerState& state,
                            const Pass& pass) {
    auto* costs = reinterpret_cast<Costs*>(state.saved);
    pass.run(MaskLoss{.x = state.x[0],
                      .dy = passed,
                      .squashing = squashing,
                      .classes = pass.masks,
                      .scale = scale,
                      .dx = state.dx[0],
                      .costs = costs});
    pass.report(costs, state.y.pixels());
  }
};

}  // namespace dusknet
