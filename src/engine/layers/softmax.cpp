#include "engine/layers/common/class_loss.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class SoftmaxLayer final : public ClassLossLayer {
 public:
  explicit SoftmaxLayer(const LayerSource& source)
      : ClassLossLayer(source),
        groups_(source.keys.integer("groups", 1, kPositive)),
        temperature_(source.keys.real("temperature", 1, {1e-6})),
        spatial_(source.keys.flag("spatial")),
        before_cost_(source.next_section == "cost") {
    is_loss = !source.keys.training().flag("noloss") && !(spatial_ && before_cost_);
    source.keys.refuse({"tree"});
    if (spatial_ && groups_ > 1)
      source.keys.reject("groups", "spatial=1 makes each pixel a group, so leave out groups");
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    if (x[0].per_sample() % groups_ != 0)
      fail(ErrorKind::cfg, {}, "groups={} must divide the input's {} values", groups_, x[0].per_sample());
    return {.output = spatial_ ? x[0] : Shape{x[0].n, x[0].per_sample(), 1, 1}, .saved = saved_costs(x[0], training)};
  }
  void forward(LayerState& state, const Pass& pass) const override {
    pass.run(Softmax{rows(state.x[0]), rows(state.y), groups_, temperature_});
  }
  // Darknet adds a [cost]'s gradient to the cross-entropy's as it is, and its cfgs' rates are tuned to that.
  void backward(LayerState& state, const Pass& pass) const override {
    const bool passes_through = is_loss && before_cost_;
    if (is_loss && pass.masks != nullptr) {
      add_mask_loss(Squashing::none, 1, {}, state, pass);
    } else if (is_loss) {
      add_loss(ClassLossKind::cross_entropy, 1, passes_through ? state.dy : View(), state, pass);
    }
    if (!state.dy || passes_through) return;
    pass.run(SoftmaxBackward{
        rows(state.y), rows(state.dy), {rows(state.dx[0]), is_loss || state.dx[0].add}, groups_, temperature_});
  }

  LayerOptions options() const override {
    return SoftmaxOptions{.groups = groups_, .temperature = temperature_, .spatial = spatial_};
  }

 private:
  // Under spatial=1, each pixel is a sample.
  View rows(const View& view) const {
    return spatial_ ? View{{view.pixels(), view.c, 1, 1}, view.data, view.stride} : view;
  }

  int groups_;
  float temperature_;
  bool spatial_, before_cost_;
};

}  // namespace

std::unique_ptr<Layer> make_softmax(const LayerSource& source) { return std::make_unique<SoftmaxLayer>(source); }

}  // namespace dusknet
