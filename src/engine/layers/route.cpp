// Joins earlier layers along channels, taking one of `groups` equal parts of each.
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Route final : public Layer {
 public:
  explicit Route(const LayerSource& source)
      : Layer(source),
        groups_(source.keys.integer("groups", 1, kPositive)),
        group_(source.keys.integer("group_id", 0, {0, groups_ - 1.0})) {
    inputs = source.inputs("layers");
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    std::int64_t channels = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      if (x[i].h != x[0].h || x[i].w != x[0].w) {
        fail(ErrorKind::cfg, {}, "cannot join layer {} ({}) and layer {} ({}), whose sizes differ", inputs[0],
             to_string(x[0]), inputs[i], to_string(x[i]));
      }
      if (x[i].c % groups_ != 0)
        fail(ErrorKind::cfg, {}, "groups={} must divide the {} channels of layer {}", groups_, x[i].c, inputs[i]);
      channels += x[i].c / groups_;
    }
    const Shape output = checked_shape(x[0].n, channels, x[0].h, x[0].w);
    if (x.size() == 1) return {output, Role::slices, group_ * output.c};
    return {output, groups_ == 1 ? Role::concatenates : Role::computes};
  }

  void forward(LayerState& state, const Pass& pass) const override {
    int first = 0;
    for (const View& x : state.x) {
      const View from = part(x), to = state.y.channels(first, from.c);
      if (to.data != from.data) pass.run(Sum{{to}, from});  // most were written in place
      first += from.c;
    }
  }

  void backward(LayerState& state, const Pass& pass) const override {
    int first = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const View from = state.dy.channels(first, state.x[i].c / groups_);
      if (state.dx[i]) pass.run(Sum{groups_ == 1 ? state.dx[i] : Sink{part(pass.cleared(state.dx[i])), true}, from});
      first += from.c;
    }
  }

  LayerOptions options() const override { return RouteOptions{groups_, group_}; }

 private:
  View part(const View& whole) const { return whole.channels(whole.c / groups_ * group_, whole.c / groups_); }

  int groups_, group_;
};

}  // namespace

std::unique_ptr<Layer> make_route(const LayerSource& source) { return std::make_unique<Route>(source); }

}  // namespace dusknet
