#include "engine/layers/common/epilogue.h"

namespace dusknet {
namespace {

enum Row { kMean, kVariance, kScale, kShift, kSlope, kOffset, kRows };

size_t row_size(const LayerState& state) { return round_up(state.y.c, kPanel); }

// Null without batch norm.
float* row(const LayerState& state, Row which) {
  return state.weights.gamma != nullptr ? state.channel_data.data() + which * row_size(state) : nullptr;
}

Epilogue current_epilogue(const LayerState& state, Activation activation) {
  return {activation, row(state, kScale), state.weights.gamma != nullptr ? row(state, kShift) : state.weights.bias};
}

void fold(const LayerState& state, const Pass& pass, const float* mean, const float* variance) {
  pass.run(FoldNorm{state.y.c, state.weights.gamma, state.weights.bias, mean, variance, row(state, kScale),
                    row(state, kShift)});
}

bool changes_nothing(const LayerState& state, Activation activation) {
  return activation == Activation::linear && state.weights.bias == nullptr;
}

}  // namespace

void reserve_epilogue(LayerState& state, const Backend& backend) {
  if (state.weights.gamma != nullptr) state.channel_data.reserve(backend, kRows * row_size(state));
}

void apply_epilogue(const View& z, LayerState& state, const Pass& pass, Activation activation) {
  if (changes_nothing(state, activation) && z.data == state.y.data) return;
  const Weights& weights = state.weights;
  if (weights.gamma != nullptr && state.training && !state.fixed_statistics) {
    float *mean = row(state, kMean), *variance = row(state, kVariance);
    pass.run(Moments{z, mean, variance});
    pass.run(RollMoments{z.c, z.pixels(), state.rolling_rate, mean, variance, weights.mean, weights.variance});
    fold(state, pass, mean, variance);
  } else if (weights.gamma != nullptr) {
    fold(state, pass, weights.mean, weights.variance);
  }
  state.preactivation = {.sums = z, .affine = current_epilogue(state, Activation::linear)};
  pass.run(Activate{z, state.y, current_epilogue(state, activation)});
}

void epilogue_backward(const View& z, const LayerState& state, const Pass& pass, Activation activation, Sink dz) {
  if (state.preactivation.receives_gradient) activation = Activation::linear;
  const Epilogue stage = current_epilogue(state, activation);
  const bool own_statistics = state.weights.gamma != nullptr && !state.fixed_statistics;
  float *slope = own_statistics ? row(state, kSlope) : nullptr,
        *offset = own_statistics ? row(state, kOffset) : nullptr;
  if (state.weights.bias != nullptr) {
    const bool finishes = !own_statistics && !dz;
    pass.run(NormGradient{.z = z,
                          .dy = state.dy,
                          .epilogue = stage,
                          .mean = own_statistics ? row(state, kMean) : state.weights.mean,
                          .variance = own_statistics ? row(state, kVariance) : state.weights.variance,
                          .d_beta = state.gradients.bias,
                          .d_gamma = state.gradients.gamma,
                          .slope = slope,
                          .offset = offset,
                          .finishes = finishes});
    if (finishes) return;
  }
  if (!dz && activation == Activation::linear && slope == nullptr) return;
  pass.run(ActivateBackward{z, state.dy, dz ? dz : Sink{state.dy}, stage, slope, offset});
}

}  // namespace dusknet
