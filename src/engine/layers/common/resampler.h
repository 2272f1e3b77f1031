// What the layers that resize by interpolation share.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

// For reshape.
inline void set_resampling(LayerState& state, const Backend& backend, Resampling kind, Shape from, Shape to) {
  std::vector<float> weights;
  const AxisTable rows = AxisTable::resampling(kind, from.h, to.h, weights);
  const AxisTable columns = AxisTable::resampling(kind, from.w, to.w, weights);
  set_index(state, backend, AxisTable::identity(1), rows, columns);
  state.channel_data.assign(backend, weights);
}

inline Resample resampling(const LayerState& state, const View& from, const View& to) {
  const float* weights = state.channel_data.data();
  return {.index = state.index,
          .y_weights = weights,
          .x_weights = weights + ptrdiff_t{to.h} * state.index.y.taps,
          .x = from,
          .y = to};
}

}  // namespace dusknet
