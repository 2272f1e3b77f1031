#include "engine/layers/common/convolution_base.h"

#include "engine/layers/common/epilogue.h"

namespace dusknet {

ConvolutionBase::ConvolutionBase(const LayerSource& source) : Layer(source) {
  options_.activation = source.activation(Activation::logistic);
  options_.normalized = source.keys.flag("batch_normalize");
  if (source.keys.flag("cbn")) options_.normalized = true;  // the same as batch norm at inference
  source.keys.warn_if_set({"cbn"});
  options_.fixed_statistics = source.keys.flag("fixed_statistics");
  start.pytorch_names = source.keys.words("pytorch_names");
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

}  // namespace dusknet
