// The last stage of most layers: bias or batch norm if the layer has them, then the activation.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

// Where a layer puts its sums z. Backward needs them, unless they are the output itself.
inline View sums_of(const LayerState& state) {
  return state.saved != nullptr ? dense_view(state.y, state.saved) : state.y;
}

// For LayerInfo::saved, in a layer that has an activation and no parameters.
inline size_t saved_sums(Shape output, Activation activation, bool training) {
  return training && activation != Activation::linear ? output.count() : 0;
}

// Layers with parameters call this from reshape.
void reserve_epilogue(LayerState& state, const Backend& backend);

// state.y from z. In training, batch norm uses this batch's statistics and moves the rolling ones.
void apply_epilogue(const View& z, LayerState& state, const Pass& pass, Activation activation);

// Adds the bias's and gamma's gradients, and turns state.dy into dz, in place unless `dz` is given.
void epilogue_backward(const View& z, const LayerState& state, const Pass& pass, Activation activation, Sink dz = {});

}  // namespace dusknet
