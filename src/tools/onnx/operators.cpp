#include "tools/onnx/operators.h"

#include <algorithm>

namespace dusknet {
namespace {

OnnxValue soft_clipped(const OnnxValue& x, float slope) { return x.clipped(0, 1) * (1 - slope) + x * slope; }

}  // namespace

OnnxValue activated(const OnnxValue& x, Activation activation) {
  switch (activation) {
    case Activation::linear: return x;
    case Activation::relu: return x.then("Relu");
    case Activation::relu6: return x.clipped(0, 6);
    case Activation::ramp: return x.then("Relu") + x * 0.1F;
    case Activation::logistic: return x.then("Sigmoid");
    case Activation::loggy: return (x * 0.5F).then("Tanh");
    case Activation::tanh: return x.then("Tanh");
    case Activation::elu: return x.then("Elu", {}, {{"alpha", 1.0F}});
    case Activation::selu: return x.then("Selu", {}, {{"alpha", kSeluAlpha}, {"gamma", kSeluScale}});
    case Activation::gelu: return x * ((x * (x * x * kGeluCubic + kGeluLinear)).then("Tanh") + 1) * 0.5F;
    case Activation::exact_gelu: return x * ((x * 0.70710678F).then("Erf") + 1) * 0.5F;
    case Activation::swish: return x * x.then("Sigmoid");
    case Activation::mish: return x * x.then("Softplus").then("Tanh");
    case Activation::hard_mish: return x * (x * 0.5F + 1).clipped(0, 1);
    case Activation::hardtan: return x.clipped(-1, 1);
    case Activation::lhtan: return soft_clipped(x, 0.001F);
    case Activation::plse: return soft_clipped(x * 0.125F + 0.5F, 0.08F);
    case Activation::hard_sigmoid: return (x * (1.0F / 6) + 0.5F).clipped(0, 1);
    case Activation::hard_swish: return x * activated(x, Activation::hard_sigmoid);
    case Activation::stair: {
      const OnnxValue step = (x * 0.5F).then("Floor");
      return step + (x - step * 2 + -1).then("Relu");
    }
    default: return x.then("LeakyRelu", {}, {{"alpha", slope_below_zero(activation)}});
  }
}

OnnxValue batch_normalized(const OnnxValue& x, const OnnxLayer& layer) {
  return x.then("BatchNormalization", {layer.gamma, layer.bias, layer.mean, layer.variance}, {{"epsilon", 1e-5F}});
}

OnnxValue enlarged(const OnnxValue& x, int times) {
  if (times == 1) return x;
  const std::vector<float> scales{1, 1, static_cast<float>(times), static_cast<float>(times)};
  return x.then("Resize", {OnnxValue(), x.graph->constant({4}, scales)},
                {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
}

OnnxValue resampled(const OnnxValue& x, Shape from, Size to, Resampling kind) {
  std::vector<OnnxValue> inputs(1);
  if (to.width % from.w == 0 && to.height * from.w == to.width * from.h) {
    const float times = static_cast<float>(to.width) / static_cast<float>(from.w);
    inputs.push_back(x.graph->constant({4}, std::array{1.0F, 1.0F, times, times}));
  } else {
    // Sizes name the batch too, which may be free.
    inputs.insert(
        inputs.end(),
        {OnnxValue(), joined({x.then("Shape").sliced(0, 0, 2), x.graph->integers({to.height, to.width})}, 0)});
  }
  return x.then("Resize", inputs,
                {{"mode", kind == Resampling::cubic ? "cubic" : "linear"},
                 {"coordinate_transformation_mode", kind == Resampling::aligned ? "align_corners" : "half_pixel"}});
}

// Rounding becomes explicit padding or cropping, since runtimes differ in their ceil_mode.
OnnxValue pooled(OnnxValue x, Shape input, const std::array<Axis, 3>& windows, Pool kind) {
  const std::array sides{input.c, input.h, input.w};
  const bool across_channels = windows[0].size > 1 || windows[0].stride > 1;
  Integers sizes, strides, before, after, output{kAnyBatch};
  for (int i = 0; i < 3; ++i) {
    const Axis& axis = windows[i];
    output.push_back(axis.outputs(sides[i]));
    if (i == 0 && !across_channels) continue;
    const int real = sides[i] + std::min(axis.after, 0);
    if (real < sides[i]) x = x.sliced(i + 1, 0, real);
    sizes.push_back(axis.size);
    strides.push_back(axis.stride);
    before.push_back(axis.before);
    after.push_back(std::max<std::int64_t>(0, (output.back() - 1) * axis.stride + axis.size - axis.before - real));
  }
  before.insert(before.end(), after.begin(), after.end());
  if (across_channels) x = x.then("Unsqueeze", {x.graph->integers({1})});
  std::vector<Attribute> attributes{{"kernel_shape", sizes}, {"strides", strides}, {"pads", before}, {"ceil_mode", 0}};
  if (kind != Pool::maximum) attributes.push_back({"count_include_pad", 0});
  x = x.then(kind == Pool::maximum ? "MaxPool" : "AveragePool", {}, attributes);
  if (across_channels) x = x.reshaped(output);

  for (int i = 1; i < 3 && kind == Pool::average_with_padding; ++i) {
    const AxisTable real = AxisTable::window(windows[i], sides[i]), all = AxisTable::window(windows[i], sides[i], true);
    std::vector<float> shares(real.outputs());
    for (int j = 0; j < real.outputs(); ++j)
      shares[j] = static_cast<float>(real.index().divisors[j]) / static_cast<float>(all.index().divisors[j]);
    x = x * x.graph->constant(i == 1 ? Integers{real.outputs(), 1} : Integers{real.outputs()}, shares);
  }
  // ceil_mode's overhang along channels is never counted, so that axis needs no correction.
  return x;
}

}  // namespace dusknet
