// Lets each cell of a map gather from all the others. The layer before gives its queries, keys and values.

#include "engine/layers/layer.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Attention final : public Layer {
 public:
  explicit Attention(const LayerSource& source) : Layer(source) {
    options_.heads = source.keys.integer("heads", 1, kPositive);
    options_.key_channels = source.keys.integer("key_channels", 0, kPositive);
    options_.interleaved = source.keys.flag("interleaved");
    options_.scale = source.keys.real("scale", 0, {1e-9});
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    const AttentionHeads heads = options_.heads_of(x[0]);
    if (x[0].c % heads.count != 0 || heads.key_channels < 1 || heads.value_channels < 1 ||
        (options_.key_channels == 0 && heads.key_channels != heads.value_channels))
      fail(ErrorKind::cfg, {},
           "its input's {} channels are not the queries, keys and values of {} heads; give the layer before heads x (2 "
           "x key_channels + a head's values) filters",
           x[0].c, heads.count);
    const Shape output{.n = x[0].n, .c = heads.count * heads.value_channels, .h = x[0].h, .w = x[0].w};
    const size_t queries = static_cast<size_t>(output.pixels()) * heads.count;
    return {.output = output,
            .saved = training ? queries : 0,
            .flops =
                2.0 * static_cast<double>(queries) * output.h * output.w * (heads.key_channels + heads.value_channels)};
  }

  void forward(LayerState& state, const Pass& pass) const override { pass.run(kernel(state)); }

  void backward(LayerState& state, const Pass& pass) const override {
    pass.run(AttendBackward{.forward = kernel(state), .dy = state.dy, .dx = pass.cleared(state.dx[0])});
  }

  LayerOptions options() const override { return options_; }

 private:
  Attend kernel(const LayerState& state) const {
    return {.heads = options_.heads_of(state.x[0]),
            .x = state.x[0],
            .y = state.y,
            .log_sums = state.saved,
            .may_round = state.may_round};
  }

  AttentionOptions options_;
};

}  // namespace

std::unique_ptr<Layer> make_attention(const LayerSource& source) { return std::make_unique<Attention>(source); }

}  // namespace dusknet
