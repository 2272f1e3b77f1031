// The inverse of [tokens]: it drops the class token, and lays the others out as the cells of the layer in `from`.

#include "engine/layers/layer.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Cells final : public Layer {
 public:
  explicit Cells(const LayerSource& source) : Layer(source) {
    inputs = source.inputs("from");
    if (inputs.size() > 2) source.keys.reject("from", "'from' takes one layer here");
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    if (x[0].h != 1 || x[0].w != 1 + x[1].h * x[1].w)
      fail(ErrorKind::cfg, {}, "its input, {}, is not the tokens of layer {} ({}); name the layer before [tokens]",
           to_string(x[0]), inputs[1], to_string(x[1]));
    return {{.n = x[0].n, .c = x[0].c, .h = x[1].h, .w = x[1].w}};
  }

  void forward(LayerState& state, const Pass& pass) const override {
    for (int n = 0; n < state.y.n; ++n) pass.run(Sum{{state.y.cells(n, 0, state.y)}, state.x[0].cells(n, 1, state.y)});
  }

  void backward(LayerState& state, const Pass& pass) const override {
    if (state.dx[0]) pass.cleared(state.dx[0]);
    if (state.dx[1]) pass.cleared(state.dx[1]);  // only its size was read
    for (int n = 0; n < state.y.n && state.dx[0]; ++n)
      pass.run(Sum{{state.dx[0].cells(n, 1, state.y), true}, state.dy.cells(n, 0, state.y)});
  }

  LayerOptions options() const override { return CellsOptions{}; }
};

}  // namespace

std::unique_ptr<Layer> make_cells(const LayerSource& source) { return std::make_unique<Cells>(source); }

}  // namespace dusknet
