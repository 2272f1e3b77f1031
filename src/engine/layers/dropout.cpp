#include "engine/layers/table.h"

namespace dusknet {
namespace {

class DropoutLayer final : public Layer {
 public:
  explicit DropoutLayer(const LayerSource& source)
      : Layer(source), probability_(source.keys.training().real("probability", 0.2F, {0, 0.9999})) {
    source.keys.warn_if_set({"dropblock"});
    source.keys.accept_unused({"dropblock_size_abs", "dropblock_size_rel"});
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    return {x[0], training ? Role::computes : Role::slices};
  }
  void forward(LayerState& state, const Pass& pass) const override {
    pass.run(Dropout{pass.draws, probability_, state.x[0], {state.y}});
  }
  void backward(LayerState& state, const Pass& pass) const override {
    pass.run(Dropout{pass.draws, probability_, state.dy, state.dx[0]});
  }

  LayerOptions options() const override { return IdentityOptions{}; }

 private:
  float probability_;
};

}  // namespace

std::unique_ptr<Layer> make_dropout(const LayerSource& source) { return std::make_unique<DropoutLayer>(source); }

}  // namespace dusknet
