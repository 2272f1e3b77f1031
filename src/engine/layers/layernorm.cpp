// Normalises each cell over its channels, and then scales and shifts each channel.

#include "engine/layers/layer.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class LayerNormLayer final : public Layer {
 public:
  explicit LayerNormLayer(const LayerSource& source)
      : Layer(source), epsilon_(source.keys.real("epsilon", 1e-6F, {1e-20, 1})) {
    start.pytorch_names = source.keys.words("pytorch_names");
    if (start.pytorch_names.size() > 1) source.keys.reject("pytorch_names", "pytorch_names takes one module here");
  }

  // It saves the normalised input, and then each pixel's inverse deviation.
  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    return {.output = x[0],
            .saved = training ? x[0].count() + x[0].pixels() : 0,
            .weights = {.kind = WeightShape::Kind::layernorm, .filters = {.count = x[0].c}}};
  }

  void reshape(LayerState& state, const Backend& backend) const override {
    set_index(state, backend, AxisTable::identity(1), AxisTable::identity(state.y.h), AxisTable::identity(state.y.w));
  }

  void forward(LayerState& state, const Pass& pass) const override { pass.run(kernel(state)); }

  // Gamma and beta are the filters and the bias of a depthwise 1x1 convolution of the normalised input.
  void backward(LayerState& state, const Pass& pass) const override {
    const LayerNorm norm = kernel(state);
    const FilterShape each_channel{.count = state.y.c, .groups = state.y.c, .channels = 1};
    pass.run(FilterGradient{.geometry = {.filters = each_channel, .index = state.index},
                            .x = norm.u,
                            .dy = state.dy,
                            .d_weights = state.gradients.gamma});
    pass.run(NormGradient{.z = norm.u, .dy = state.dy, .d_beta = state.gradients.bias});
    if (state.dx[0]) pass.run(LayerNormBackward{.forward = norm, .dy = state.dy, .dx = state.dx[0]});
  }

  LayerOptions options() const override { return LayerNormOptions{epsilon_}; }

 private:
  LayerNorm kernel(const LayerState& state) const {
    return {.x = state.x[0],
            .y = state.y,
            .gamma = state.weights.gamma,
            .beta = state.weights.bias,
            .epsilon = epsilon_,
            .u = dense_view(state.y, state.saved),
            .inverse_deviations = state.saved != nullptr ? state.saved + state.y.count() : nullptr};
  }

  float epsilon_;
};

}  // namespace

std::unique_ptr<Layer> make_layernorm(const LayerSource& source) { return std::make_unique<LayerNormLayer>(source); }

}  // namespace dusknet
