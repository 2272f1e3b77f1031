// The start of a vision transformer. It adds a learnt map of positions to the cells, lays them out in one row, and puts
// a learnt class token before them. The positions are resized to the cells, so any size of input will do.

#include "engine/layers/common/resampler.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Tokens final : public Layer {
 public:
  explicit Tokens(const LayerSource& source) : Layer(source), side_(source.keys.integer("side", 14, {1, 1024})) {
    start.pytorch_names = source.keys.words("pytorch_names");
    if (!start.pytorch_names.empty() && start.pytorch_names.size() != 2)
      source.keys.reject("pytorch_names", "pytorch_names takes two tensors here: the class token and the positions");
  }

  // The first position is the class token's.
  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    const Shape positions = checked_shape(1 + side_ * side_, x[0].c, 1, 1);
    return {.output = checked_shape(x[0].n, x[0].c, 1, std::int64_t{x[0].h} * x[0].w + 1),
            .weights = {.kind = WeightShape::Kind::custom,
                        .custom = {{.name = "class_token", .start = {.shape = {1, x[0].c, 1, 1}}},
                                   {.name = "positions", .start = {.shape = {positions.n, positions.c, 1, 1}}}}}};
  }

  void reshape(LayerState& state, const Backend& backend) const override {
    set_resampling(state, backend, Resampling::cubic, {.h = side_, .w = side_}, state.x[0]);
  }

  void forward(LayerState& state, const Pass& pass) const override {
    const Parts learnt = parts_of(state.weights, state.y.c);
    for (int n = 0; n < state.y.n; ++n) {
      const View cells = state.y.cells(n, 1, state.x[0]);
      pass.run(Sum{{class_token_of(state.y, n)}, learnt.class_token, learnt.class_position});
      pass.run(resampling(state, learnt.positions, cells));
      pass.run(Sum{{cells, true}, state.x[0].cells(n, 0, state.x[0])});
    }
  }

  void backward(LayerState& state, const Pass& pass) const override {
    const Parts gradients = parts_of(state.gradients, state.y.c);
    for (int n = 0; n < state.y.n; ++n) {
      const View cells = state.dy.cells(n, 1, state.x[0]);
      pass.run(Sum{{gradients.class_token, true}, class_token_of(state.dy, n)});
      pass.run(Sum{{gradients.class_position, true}, class_token_of(state.dy, n)});
      pass.run(ResampleBackward{resampling(state, gradients.positions, cells)});
      if (state.dx[0]) pass.run(Sum{{state.dx[0].cells(n, 0, state.x[0]), state.dx[0].add}, cells});
    }
  }

  LayerOptions options() const override { return TokensOptions{side_}; }

 private:
  struct Parts {
    View class_token, class_position, positions;
  };

  Parts parts_of(const Weights& block, int channels) const {
    const Shape one{.n = 1, .c = channels, .h = 1, .w = 1};
    return {.class_token = dense_view(one, block.custom[0]),
            .class_position = dense_view(one, block.custom[1]),
            .positions = dense_view({.n = 1, .c = channels, .h = side_, .w = side_}, block.custom[1] + channels)};
  }

  static View class_token_of(const View& row, int n) { return row.cells(n, 0, {.h = 1, .w = 1}); }

  int side_;
};

}  // namespace

std::unique_ptr<Layer> make_tokens(const LayerSource& source) { return std::make_unique<Tokens>(source); }

}  // namespace dusknet
