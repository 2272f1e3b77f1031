// [convolutional] and [connected].

#include "engine/layers/common/epilogue.h"
#include "engine/layers/layer.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

// What [convolutional] and [connected] share: they differ only in their windows.

class ConvolutionBase : public Layer {
 public:
  explicit ConvolutionBase(const LayerSource& source);

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const final;
  void reshape(LayerState& state, const Backend& backend) const final;
  void forward(LayerState& state, const Pass& pass) const final;
  void backward(LayerState& state, const Pass& pass) const final;
  LayerOptions options() const final { return options_; }

 protected:
  ConvolutionOptions options_;
};

ConvolutionBase::ConvolutionBase(const LayerSource& source) : Layer(source) {
  options_.activation = source.activation(Activation::logistic);
  options_.normalized = source.keys.flag("batch_normalize");
  if (source.keys.flag("cbn")) options_.normalized = true;  // the same as batch norm at inference
  source.keys.warn_if_set({"cbn"});
  options_.fixed_statistics = source.keys.flag("fixed_statistics");
  start.pytorch_names = source.keys.words("pytorch_names");
  if (const std::vector<std::string> scale = source.keys.words("pytorch_scale"); !scale.empty())
    start.pytorch_scale = scale[0];
  if (!start.pytorch_names.empty() && start.pytorch_names.size() != (options_.normalized ? 2U : 1U))
    source.keys.reject("pytorch_names",
                       "pytorch_names takes the layer's module and, under batch norm, that module too");
}

LayerInfo ConvolutionBase::infer_shape(std::span<const Shape> x, bool training) const {
  if (x[0].c % options_.groups != 0)
    fail(ErrorKind::cfg, {}, "groups={} must divide the input's {} channels", options_.groups, x[0].c);
  const auto [filters, down, across, index] = options_.geometry(x[0]);
  if (static_cast<double>(filters.count) * filters.channels * filters.height * filters.width >= 0x1p31) {
    fail(ErrorKind::cfg, {}, "{} filters of {}x{}x{} are past the limit of 2^31 weights in a layer", filters.count,
         filters.width, filters.height, filters.channels);
  }
  const Shape output = checked_shape(x[0].n, filters.count, down.outputs(x[0].h), across.outputs(x[0].w));
  const auto stored_as = options_.connected ? WeightShape::Kind::connected : WeightShape::Kind::convolutional;
  return {.output = output,
          .saved = training ? output.count() : 0,
          .flops = 2.0 * static_cast<double>(output.count()) * filters.depth(),
          .weights = {stored_as, filters, options_.normalized}};
}

void ConvolutionBase::reshape(LayerState& state, const Backend& backend) const {
  const Shape x = state.x[0];
  const ConvolutionGeometry windows = options_.geometry(x);
  set_index(state, backend, AxisTable::identity(1), AxisTable::window(windows.y, x.h),
            AxisTable::window(windows.x, x.w));
  state.fixed_statistics = options_.fixed_statistics;
  reserve_epilogue(state, backend);
}

void ConvolutionBase::forward(LayerState& state, const Pass& pass) const {
  state.convolution->forward(options_.geometry(state.x[0], state.index), state.x[0], sums_of(state), {});
  apply_epilogue(sums_of(state), state, pass, options_.activation);
}

void ConvolutionBase::backward(LayerState& state, const Pass& pass) const {
  epilogue_backward(sums_of(state), state, pass, options_.activation);
  const ConvolutionGeometry windows = options_.geometry(state.x[0], state.index);
  state.convolution->add_filter_gradient(windows, state.x[0], state.dy, state.gradients.filters);
  if (state.dx[0]) state.convolution->input_gradient(windows, state.dy, state.dx[0]);
}

// A convolution whose one window is the whole input. Its weights have the same order in a file, too.
class Connected final : public ConvolutionBase {
 public:
  explicit Connected(const LayerSource& source) : ConvolutionBase(source) {
    options_.connected = true;
    options_.filters = source.keys.integer("output", 1, kPositive);
  }
};

class Convolutional final : public ConvolutionBase {
 public:
  explicit Convolutional(const LayerSource& source) : ConvolutionBase(source) {
    const Keys& keys = source.keys;
    options_.filters = keys.integer("filters", 1, kPositive);
    options_.groups = keys.integer("groups", 1, kPositive);
    keys.refuse({"binary", "xnor", "bin_output", "antialiasing", "coordconv", "sway", "rotate", "stretch",
                 "stretch_sway", "assisted_excitation", "deform"});
    flipped = keys.flag("flipped");
    if (keys.has("share_index"))
      weights_owner = keys.earlier_layer("share_index", keys.integer("share_index", 0), source.number);
    if (options_.filters % options_.groups != 0)
      keys.reject("groups", formatted("groups={} must divide filters={}", options_.groups, options_.filters));

    const int size = keys.integer("size", 1, {1, 4096}), stride = keys.integer("stride", 1, kPositive);
    int padding = keys.integer("padding", 0, {0, 4096}), dilation = keys.integer("dilation", 1, {1, 4096});
    if (keys.flag("pad")) padding = size / 2;
    if (size == 1) dilation = 1;
    start.input_mean = keys.reals("input_mean");
    start.input_std = keys.reals("input_std", {1e-6});
    if ((keys.has("input_mean") || keys.has("input_std")) &&
        (size != 1 || std::ssize(start.input_mean) != options_.filters ||
         start.input_std.size() != start.input_mean.size()))
      keys.reject("input_mean", "input_mean and input_std need size=1, and each a number for every filter");
    if (dilation > 1 && 2 * padding != size - 1) {
      keys.reject("dilation", "dilation needs an odd size and pad=1; Darknet computes nothing meaningful otherwise");
    }
    options_.y = options_.x = {size, stride, padding * dilation, padding * dilation, dilation};
    options_.y.stride = keys.integer("stride_y", stride, kPositive);
    options_.x.stride = keys.integer("stride_x", stride, kPositive);
  }
};

}  // namespace

std::unique_ptr<Layer> make_convolutional(const LayerSource& source) { return std::make_unique<Convolutional>(source); }

std::unique_ptr<Layer> make_connected(const LayerSource& source) { return std::make_unique<Connected>(source); }

}  // namespace dusknet
