// Gives a detector's objects their outlines. The layer before it has a few prototype maps of the whole picture, and
// `from` names a layer for each head, with each slot's coefficients for those maps and any shape of its own. It passes
// the prototypes on.

#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Outlines final : public Layer {
 public:
  explicit Outlines(const LayerSource& source)
      : Layer(source),
        options_{.shape_side = source.keys.integer("shape", 0, {0, 32})},
        weight_(source.keys.training().real("scale", 24, {0})) {
    inputs = source.inputs("from");
    is_loss = true;
    if (options_.shape_side == 1) source.keys.reject("shape", "shape must be 0, for none, or at least 2");
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    return {.output = x[0], .role = Role::slices};
  }
  void forward(LayerState& /*state*/, const Pass& /*pass*/) const override {}

  void backward(LayerState& state, const Pass& pass) const override {
    const int heads = static_cast<int>(inputs.size()) - 1;
    if (pass.assignment.head_count != heads)
      fail(ErrorKind::cfg, place,
           "[outlines] learns from the heads' slots, so each needs loss=dynamic, and none may be frozen");
    for (const Sink& sink : state.dx) {
      if (sink) pass.cleared(sink);
    }
    if (state.dx[0] && state.dy) pass.run(Sum{{state.dx[0], true}, state.dy});
    for (int head = 0; head < heads && pass.outlines.all_points > 0; ++head) {
      const OutlineTerms terms{
          .assignment = pass.assignment,
          .outlines = pass.outlines,
          .head = head,
          .form = options_,
          .prototypes = state.x[0],
          .coefficients = state.x[head + 1],
          .slopes = state.channel_data.reserve(pass.backend, OutlineTerms::kSlots * pass.outlines.all_points)};
      OutlineLoss loss{.terms = terms, .weight = weight_, .gradient = state.dx[head + 1]};
      loss.costs = state.costs.reserve(pass.backend, loss.count());
      pass.run(loss);
      pass.report(loss.costs, loss.count());
      if (state.dx[0]) pass.run(PrototypeGradient{.terms = terms, .gradient = state.dx[0]});
    }
  }

  LayerOptions options() const override { return options_; }

 private:
  OutlineForm options_;
  float weight_;
};

}  // namespace

std::unique_ptr<Layer> make_outlines(const LayerSource& source) { return std::make_unique<Outlines>(source); }

}  // namespace dusknet
