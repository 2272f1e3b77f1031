// A transposed convolution: the input gradient, run forward, of a convolution from this layer's output to its input.

#include "engine/layers/common/epilogue.h"
#include "engine/layers/layer.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Deconvolutional final : public Layer {
 public:
  explicit Deconvolutional(const LayerSource& source) : Layer(source) {
    const Keys& keys = source.keys;
    options_.filters = keys.integer("filters", 1, kPositive);
    options_.groups = keys.integer("groups", 1, kPositive);
    if (options_.filters % options_.groups != 0)
      keys.reject("groups", formatted("groups={} must divide filters={}", options_.groups, options_.filters));
    const int size = keys.integer("size", 1, {1, 4096}), stride = keys.integer("stride", 1, {1, 1024});
    int padding = keys.integer("padding", 0, {0, 4096});
    if (keys.flag("pad")) padding = size / 2;
    options_.window = {.size = size, .stride = stride, .before = padding, .after = padding};
    options_.output_padding = keys.integer("output_padding", 0, {0, stride - 1.0});
    options_.normalized = keys.flag("batch_normalize");
    options_.activation = source.activation(Activation::logistic);
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    if (x[0].c % options_.groups != 0)
      fail(ErrorKind::cfg, {}, "groups={} must divide the input's {} channels", options_.groups, x[0].c);
    const Axis& window = options_.window;
    if (1.0 * x[0].c * options_.filters / options_.groups * window.size * window.size >= 0x1p31)
      fail(ErrorKind::cfg, {}, "it is past the limit of 2^31 weights in a layer");
    const auto enlarged = [&](std::int64_t side) {
      return (side - 1) * window.stride + window.size - window.before - window.after + options_.output_padding;
    };
    const Shape output = checked_shape(x[0].n, options_.filters, enlarged(x[0].h), enlarged(x[0].w));
    const FilterShape filters = options_.geometry(x[0]).filters;
    return {
        .output = output,
        .saved = training ? output.count() + x[0].count() : 0,  // the sums, and room for a gradient that adds

        .flops = 2.0 * static_cast<double>(x[0].count()) * filters.depth(),
        .weights = {.kind = WeightShape::Kind::deconvolutional, .filters = filters, .normalized = options_.normalized}};
  }

  void reshape(LayerState& state, const Backend& backend) const override {
    set_index(state, backend, AxisTable::identity(1), AxisTable::window(options_.window, state.y.h),
              AxisTable::window(options_.window, state.y.w));
    reserve_epilogue(state, backend);
  }

  void forward(LayerState& state, const Pass& pass) const override {
    state.convolution->input_gradient(options_.geometry(state.x[0], state.index), state.x[0], {sums_of(state)});
    apply_epilogue(sums_of(state), state, pass, options_.activation);
  }

  void backward(LayerState& state, const Pass& pass) const override {
    epilogue_backward(sums_of(state), state, pass, options_.activation);
    const ConvolutionGeometry windows = options_.geometry(state.x[0], state.index);
    state.convolution->add_filter_gradient(windows, state.dy, state.x[0], state.gradients.filters);
    const Sink& dx = state.dx[0];
    if (!dx) return;
    const View own = dx.add ? dense_view(dx, state.saved + state.y.count()) : View(dx);
    state.convolution->forward(windows, state.dy, own, {});
    if (dx.add) pass.run(Sum{dx, own});
  }

  LayerOptions options() const override { return options_; }

 private:
  DeconvolutionOptions options_;
};

}  // namespace

std::unique_ptr<Layer> make_deconvolutional(const LayerSource& source) {
  return std::make_unique<Deconvolutional>(source);
}

}  // namespace dusknet
