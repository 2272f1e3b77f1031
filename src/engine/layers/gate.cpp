// [sam] and [scale_channels]: an earlier layer times the previous one, which has one value for each cell, channel or
// pixel.
#include "engine/layers/common/epilogue.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

enum class Per { cell, channel, pixel };

class Gate final : public Layer {
 public:
  Gate(const LayerSource& source, Per per)
      : Layer(source), per_(per), activation_(source.activation(Activation::linear)) {
    inputs = source.inputs("from");
    if (inputs.size() > 2) source.keys.reject("from", "'from' takes one layer here");
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    Shape needed = x[1];
    if (per_ == Per::channel) needed.h = needed.w = 1;
    if (per_ == Per::pixel) needed.c = 1;
    if (x[0] != needed) {
      fail(ErrorKind::cfg, {}, "to scale layer {} ({}), the previous layer must give {}, not {}", inputs[1],
           to_string(x[1]), to_string(needed), to_string(x[0]));
    }
    return {.output = x[1], .saved = saved_sums(x[1], activation_, training)};
  }

  void forward(LayerState& state, const Pass& pass) const override {
    pass.run(Multiply{state.x[1], state.x[0], {sums_of(state)}});
    apply_epilogue(sums_of(state), state, pass, activation_);
  }

  void backward(LayerState& state, const Pass& pass) const override {
    epilogue_backward(sums_of(state), state, pass, activation_);
    if (state.dx[0]) pass.run(MultiplySum{state.dy, state.x[1], state.dx[0]});
    if (state.dx[1]) pass.run(Multiply{state.dy, state.x[0], state.dx[1]});
  }

  LayerOptions options() const override { return GateOptions{activation_}; }

 private:
  Per per_;
  Activation activation_;
};

}  // namespace

std::unique_ptr<Layer> make_sam(const LayerSource& source) { return std::make_unique<Gate>(source, Per::cell); }
std::unique_ptr<Layer> make_scale_channels(const LayerSource& source) {
  return std::make_unique<Gate>(source, source.keys.flag("scale_wh") ? Per::pixel : Per::channel);
}

}  // namespace dusknet
