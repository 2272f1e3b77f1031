// [reorg] and [reorg3d] trade size for channels. Only [reorg3d] is a true space-to-depth: YOLOv2's [reorg] works out
// the same permutation on its input's shape instead of its output's, and trained weights depend on that.
#include "engine/layers/table.h"

namespace dusknet {
namespace {

enum class ShapeOf { input, output };  // on which the permutation is worked out

class Reorg final : public Layer {
 public:
  Reorg(const LayerSource& source, ShapeOf shape)
      : Layer(source),
        stride_(source.keys.integer("stride", 1, {1, 1024})),
        reverse_(source.keys.flag("reverse")),
        by_output_(shape == ShapeOf::output) {
    source.keys.refuse({"extra", "flatten"});
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    const auto [n, c, h, w] = x[0];
    const std::int64_t s = stride_;
    if (!reverse_ && (h % s != 0 || w % s != 0))
      fail(ErrorKind::cfg, {}, "stride={} must divide the sides of its input, {}", s, to_string(x[0]));
    if (reverse_ && c % (s * s) != 0)
      fail(ErrorKind::cfg, {}, "stride={} squared must divide its input's {} channels", s, c);
    const Shape output =
        reverse_ ? checked_shape(n, c / (s * s), h * s, w * s) : checked_shape(n, c * s * s, h / s, w / s);
    const int channels = by_output_ ? output.c : c;
    if (channels % (s * s) != 0) fail(ErrorKind::cfg, {}, "stride={} squared must divide {} channels", s, channels);
    return {output};
  }

  // The tables are forward's sources, then backward's.
  void reshape(LayerState& state, const Backend& backend) const override {
    const Shape deep = by_output_ ? state.y : state.x[0],
                wide{1, deep.c / (stride_ * stride_), deep.h * stride_, deep.w * stride_};
    const int size = deep.per_sample();
    std::vector<int> sources(size_t{2} * size);
    for (int i = 0; i < size; ++i) {
      const Cell at = deep.flat_cell(0, i);
      const int block = at.c / wide.c;
      const int j =
          wide.flat_index({0, at.c % wide.c, at.y * stride_ + block / stride_, at.x * stride_ + block % stride_});
      sources[(reverse_ ? size : 0) + i] = j;
      sources[(reverse_ ? 0 : size) + j] = i;
    }
    state.tables.assign(backend, sources);
  }

  void forward(LayerState& state, const Pass& pass) const override {
    pass.run(Permute{state.tables.data(), state.x[0], {state.y}});
  }
  void backward(LayerState& state, const Pass& pass) const override {
    pass.run(Permute{state.tables.data() + state.y.per_sample(), state.dy, state.dx[0]});
  }

  LayerOptions options() const override { return ReorgOptions{stride_, reverse_, by_output_}; }

 private:
  int stride_;
  bool reverse_, by_output_;
};

}  // namespace

std::unique_ptr<Layer> make_reorg(const LayerSource& source) { return std::make_unique<Reorg>(source, ShapeOf::input); }
std::unique_ptr<Layer> make_reorg3d(const LayerSource& source) {
  return std::make_unique<Reorg>(source, ShapeOf::output);
}

}  // namespace dusknet
