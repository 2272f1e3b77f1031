#include "engine/layers/common/epilogue.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class BatchNorm final : public Layer {
 public:
  using Layer::Layer;

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    return {.output = x[0], .weights = {WeightShape::Kind::batchnorm, {x[0].c}, true}};
  }
  void reshape(LayerState& state, const Backend& backend) const override { reserve_epilogue(state, backend); }
  void forward(LayerState& state, const Pass& pass) const override {
    apply_epilogue(state.x[0], state, pass, Activation::linear);
  }
  void backward(LayerState& state, const Pass& pass) const override {
    epilogue_backward(state.x[0], state, pass, Activation::linear, state.dx[0]);
  }

  LayerOptions options() const override { return BatchNormOptions{}; }
};

}  // namespace

std::unique_ptr<Layer> make_batchnorm(const LayerSource& source) { return std::make_unique<BatchNorm>(source); }

}  // namespace dusknet
