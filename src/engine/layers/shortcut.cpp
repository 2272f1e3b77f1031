// Adds earlier layers to the previous one, over the channels that both have. Where their sizes differ, the larger is
// stepped through, as in the original Darknet's ResNets.
#include "engine/layers/common/epilogue.h"
#include "engine/layers/common/shortcut_overlap.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Shortcut final : public Layer {
 public:
  explicit Shortcut(const LayerSource& source)
      : Layer(source),
        activation_(source.activation(Activation::linear)),
        alpha_(source.keys.real("alpha", 1)),
        beta_(source.keys.real("beta", 1)) {
    source.keys.refuse({"weights_type"});
    source.keys.accept_unused({"weights_normalization"});
    inputs = source.inputs("from");
    if (alpha_ == 1 && beta_ == 1) return;
    if (inputs.size() > 2) source.keys.reject("from", "alpha and beta work with only one layer in 'from'");
    source.keys.warn(alpha_ != 1 ? "alpha" : "beta",
                     "alpha and beta apply, as in the original Darknet; AlexeyAB's ignores them");
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    const bool plain = x.size() == 2 && adds_whole(x[0], x[1]) && activation_ == Activation::linear;
    return {
        .output = x[0], .role = plain ? Role::sums : Role::computes, .saved = saved_sums(x[0], activation_, training)};
  }

  void forward(LayerState& state, const Pass& pass) const override {
    const View z = sums_of(state);
    const bool whole = adds_whole(z, state.x[1]);
    pass.run(Sum{{z}, state.x[0], whole ? state.x[1] : View()});
    for (size_t i = whole ? 2 : 1; i < inputs.size(); ++i) {
      const auto [cells, added_step, step] = ShortcutOverlap(z, state.x[i]);
      if (alpha_ != 1) pass.run(AddStrided{cells, state.x[0], step, z, step, alpha_ - 1});
      add(cells, state.x[i], added_step, z, step, pass);
    }
    apply_epilogue(z, state, pass, activation_);
  }

  void backward(LayerState& state, const Pass& pass) const override {
    epilogue_backward(sums_of(state), state, pass, activation_);
    if (state.dx[0]) pass.run(Sum{state.dx[0], state.dy});
    for (size_t i = 1; i < inputs.size(); ++i) {
      const auto [cells, added_step, step] = ShortcutOverlap(state.y, state.x[i]);
      if (alpha_ != 1 && state.dx[0]) pass.run(AddStrided{cells, state.dy, step, state.dx[0], step, alpha_ - 1});
      if (!state.dx[i]) continue;
      if (adds_whole(state.y, state.x[i])) {
        pass.run(Sum{state.dx[i], state.dy});
      } else {
        add(cells, state.dy, step, pass.cleared(state.dx[i]), added_step, pass);
      }
    }
  }

  LayerOptions options() const override { return ShortcutOptions{activation_, alpha_, beta_}; }

 private:
  bool adds_whole(Shape output, Shape added) const { return output == added && alpha_ == 1 && beta_ == 1; }

  void add(Shape cells, const View& from, int from_step, const View& to, int to_step, const Pass& pass) const {
    if (from.h == to.h && from.w == to.w && beta_ == 1) {
      pass.run(Sum{{to.channels(0, cells.c), true}, from.channels(0, cells.c)});
    } else {
      pass.run(AddStrided{cells, from, from_step, to, to_step, beta_});
    }
  }

  Activation activation_;
  float alpha_, beta_;
};

}  // namespace

std::unique_ptr<Layer> make_shortcut(const LayerSource& source) { return std::make_unique<Shortcut>(source); }

}  // namespace dusknet
