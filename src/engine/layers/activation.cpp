// [activation], and [empty], which is a linear one.
#include "engine/layers/common/epilogue.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class ActivationLayer final : public Layer {
 public:
  ActivationLayer(const LayerSource& source, Activation activation) : Layer(source), activation_(activation) {}

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    return {x[0], activation_ == Activation::linear ? Role::slices : Role::computes};
  }
  void forward(LayerState& state, const Pass& pass) const override {
    apply_epilogue(state.x[0], state, pass, activation_);
  }
  void backward(LayerState& state, const Pass& pass) const override {
    epilogue_backward(state.x[0], state, pass, activation_, state.dx[0]);
  }

  LayerOptions options() const override { return ActivationOptions{activation_}; }

 private:
  Activation activation_;
};

}  // namespace

std::unique_ptr<Layer> make_activation(const LayerSource& source) {
  return std::make_unique<ActivationLayer>(source, source.activation(Activation::linear));
}
std::unique_ptr<Layer> make_empty(const LayerSource& source) {
  return std::make_unique<ActivationLayer>(source, Activation::linear);
}

}  // namespace dusknet
