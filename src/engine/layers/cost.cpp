// A loss on the previous layer's output, which it passes on unchanged.
#include "engine/layers/common/class_loss.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Cost final : public ClassLossLayer {
 public:
  explicit Cost(const LayerSource& source)
      : ClassLossLayer(source),
        loss_(source.keys.training().choice("type", ClassLossKind::sse, {"sse", "masked", "smooth", "L1"})),
        scale_(source.keys.training().real("scale", 1)) {
    is_loss = true;
    source.keys.warn_if_set({"ratio", "thresh"});
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    return {.output = x[0], .role = Role::slices, .saved = saved_costs(x[0], training)};
  }
  void forward(LayerState& /*state*/, const Pass& /*pass*/) const override {}
  void backward(LayerState& state, const Pass& pass) const override {
    if (pass.masks != nullptr) return add_mask_loss(pass.squashing, scale_, state.dy, state, pass);
    add_loss(loss_, scale_, state.dy, state, pass);
  }

  LayerOptions options() const override { return IdentityOptions{}; }

 private:
  ClassLossKind loss_;
  float scale_;
};

}  // namespace

std::unique_ptr<Layer> make_cost(const LayerSource& source) { return std::make_unique<Cost>(source); }

}  // namespace dusknet
