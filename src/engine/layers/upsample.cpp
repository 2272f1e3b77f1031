// Repeats each cell, or blends between cells; or, with a negative stride, sums each block.
#include "engine/layers/common/resampler.h"
#include "engine/layers/common/window_average.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Upsample final : public WindowAverageLayer {
 public:
  explicit Upsample(const LayerSource& source)
      : WindowAverageLayer(source), stride_(source.keys.integer("stride", 2, {-1024, 1024})) {
    if (stride_ == 0) source.keys.reject("stride", "stride must not be 0");
    scale_ =
        source.keys.real("scale", 1) * static_cast<float>(stride_ < 0 ? stride_ * stride_ : 1);  // a gather averages
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    const auto scaled = [&](int length) {
      return stride_ > 0 ? std::int64_t{length} * stride_ : block().outputs(length);
    };
    return {checked_shape(x[0].n, x[0].c, scaled(x[0].h), scaled(x[0].w))};
  }
  void reshape(LayerState& state, const Backend& backend) const override {
    const auto table = [&](int length) {
      return stride_ > 0 ? AxisTable::repeat(stride_, length) : AxisTable::window(block(), length);
    };
    set_index(state, backend, AxisTable::identity(state.y.c), table(state.x[0].h), table(state.x[0].w));
  }

  LayerOptions options() const override { return UpsampleOptions{stride_, scale_}; }

 private:
  Axis block() const { return {-stride_, -stride_}; }

  int stride_;
};

class Bilinear final : public Layer {
 public:
  explicit Bilinear(const LayerSource& source) : Layer(source) {
    options_.align_corners = source.keys.flag("align_corners");
    if (source.keys.real("scale", 1) != 1) source.keys.reject("scale", "scale needs mode=nearest");
    if (source.section.inputs.size() > 1) {
      inputs = source.inputs("from");
      if (inputs.size() > 2 || source.keys.has("stride"))
        source.keys.reject("from", "'from' takes one layer, whose size stands in place of a stride");
    } else {
      options_.stride = source.keys.integer("stride", 2, {1, 1024});
    }
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    const std::int64_t stride = options_.stride;
    return {checked_shape(x[0].n, x[0].c, x.back().h * stride, x.back().w * stride)};
  }

  void reshape(LayerState& state, const Backend& backend) const override {
    set_resampling(state, backend, options_.align_corners ? Resampling::aligned : Resampling::linear, state.x[0],
                   state.y);
  }

  void forward(LayerState& state, const Pass& pass) const override { pass.run(resampling(state, state.x[0], state.y)); }

  void backward(LayerState& state, const Pass& pass) const override {
    if (state.dx[0]) pass.run(ResampleBackward{resampling(state, pass.cleared(state.dx[0]), state.dy)});
    if (state.dx.size() > 1 && state.dx[1]) pass.cleared(state.dx[1]);  // only its size was read
  }

  LayerOptions options() const override { return options_; }

 private:
  BilinearOptions options_;
};

}  // namespace

std::unique_ptr<Layer> make_upsample(const LayerSource& source) {
  if (source.keys.choice("mode", false, {"nearest", "bilinear"})) return std::make_unique<Bilinear>(source);
  if (source.keys.flag("align_corners")) source.keys.reject("align_corners", "align_corners needs mode=bilinear");
  source.keys.accept_unused({"from"});
  return std::make_unique<Upsample>(source);
}

}  // namespace dusknet
