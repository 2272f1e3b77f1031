#include <numeric>

#include "tools/onnx/import_layers.h"

#include <algorithm>

namespace dusknet {
namespace {

void expect(bool holds, const char* reason = "is not supported in this form") {
  if (!holds) fail(ErrorKind::weights, {}, "{}", reason);
}

const OnnxArray* optional_input(const OnnxInputs& inputs, size_t index) {
  return index < inputs.size() && inputs[index] != nullptr && !inputs[index]->values.empty() ? inputs[index] : nullptr;
}

// Along rows and columns.
std::array<Axis, 2> windows_of(const OnnxNode& node, const Integers& sizes, const Integers& sides) {
  constexpr std::int64_t kMost = 4096;
  const Integers strides = node.integers("strides", {1, 1}), dilations = node.integers("dilations", {1, 1});
  Integers pads = node.integers("pads", {0, 0, 0, 0});
  expect(sides.size() == 4 && sizes.size() == 2 && strides.size() == 2 && dilations.size() == 2 && pads.size() == 4);
  std::array<Axis, 2> axes;
  for (size_t i = 0; i < 2; ++i) {
    expect(std::min({sizes[i], strides[i], dilations[i], pads[i] + 1, pads[i + 2] + 1}) >= 1 &&
           std::max({sizes[i], strides[i], dilations[i], pads[i], pads[i + 2]}) <= kMost);
    if (const std::string mode = node.word("auto_pad", ""); mode.starts_with("SAME")) {
      const std::int64_t reach =
          (divide_up(sides[i + 2], strides[i]) - 1) * strides[i] + (sizes[i] - 1) * dilations[i] + 1;
      const std::int64_t total = std::max<std::int64_t>(reach - sides[i + 2], 0);
      pads[i] = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      pads[i + 2] = total - pads[i];
    }
    axes[i] = {.size = static_cast<int>(sizes[i]),
               .stride = static_cast<int>(strides[i]),
               .before = static_cast<int>(pads[i]),
               .after = static_cast<int>(pads[i + 2]),
               .dilation = static_cast<int>(dilations[i])};
  }
  return axes;
}

std::vector<Key> side_keys(const Axis& y, const Axis& x) {
  return {{"pad_top", y.before}, {"pad_bottom", y.after}, {"pad_left", x.before}, {"pad_right", x.after}};
}

std::vector<Key> stride_keys(const Axis& y, const Axis& x) {
  if (y.stride != x.stride) return {{"stride_y", y.stride}, {"stride_x", x.stride}};
  if (y.stride > 1) return {{"stride", y.stride}};
  return {};
}

std::vector<float> bias_of(const OnnxInputs& inputs, size_t filters) {
  const OnnxArray* bias = optional_input(inputs, 2);
  expect(bias == nullptr || bias->values.size() == filters);
  return bias != nullptr ? bias->values : std::vector<float>(filters);
}

Section connected_layer(const OnnxArray& weights, const OnnxInputs& inputs) {
  return {.name = "connected",
          .keys = {{"output", weights.sides[0]}, {"activation", "linear"}},
          .tensors = {{"weights", weights.values}, {"bias", bias_of(inputs, weights.sides[0])}}};
}

// A k x k window on 2x2 blocks that were sliced into channels is a 2k x 2k window on the picture, at twice the stride.
std::vector<float> on_whole_picture(const OnnxArray& weights, const std::vector<int>& corners) {
  expect(std::ranges::is_permutation(corners, std::array{0, 1, 2, 3}));
  const Shape blocks = checked_shape(weights.sides[0], weights.sides[1], weights.sides[2], weights.sides[3]);
  const Shape whole{.n = blocks.n, .c = blocks.c / 4, .h = 2 * blocks.h, .w = 2 * blocks.w};
  std::vector<float> values(weights.values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Cell at = blocks.flat_cell(0, static_cast<int>(i % blocks.per_sample()));
    const int corner = corners[at.c / whole.c];
    values[i - i % blocks.per_sample() +
           whole.flat_index({.c = at.c % whole.c, .y = 2 * at.y + corner / 2, .x = 2 * at.x + corner % 2})] =
        weights.values[i];
  }
  return values;
}

std::vector<Section> convolution(const OnnxNode& node, const OnnxInputs& inputs, const WindowedInput& input) {
  const OnnxArray* weights = optional_input(inputs, 1);
  expect(weights != nullptr && weights->sides.size() == 4);
  const std::int64_t filters = weights->sides[0], groups = node.integer("group", 1);
  auto [y, x] = windows_of(node, {weights->sides[2], weights->sides[3]}, input.sides);
  expect(groups >= 1 && groups * weights->sides[1] == input.sides[1] && y.dilation == x.dilation);
  if (y.size != x.size && groups == 1 && y.size == input.shape.h && x.size == input.shape.w &&
      y.before + y.after + x.before + x.after == 0 && y.dilation == 1)
    return {connected_layer(*weights, inputs)};
  expect(y.size == x.size, "has a window that is not square");
  Section layer{.name = "convolutional", .tensors = {{"weights", weights->values}, {"bias", bias_of(inputs, filters)}}};
  if (!input.corners.empty()) {
    expect(groups == 1 && y.dilation == 1 &&
           input.sides ==
               Integers{input.shape.n, std::int64_t{4} * input.shape.c, input.shape.h / 2, input.shape.w / 2});
    layer.tensors["weights"] = on_whole_picture(*weights, input.corners);
    for (Axis* axis : {&y, &x})
      *axis = {
          .size = 2 * axis->size, .stride = 2 * axis->stride, .before = 2 * axis->before, .after = 2 * axis->after};
  } else {
    expect(input.sides[1] == input.shape.c);
  }
  layer.set({{"filters", filters}, {"size", y.size}});
  layer.set(stride_keys(y, x));
  if (groups > 1) layer.set({{"groups", groups}});
  if (y.dilation > 1) layer.set({{"dilation", y.dilation}});
  const bool even = y.before == y.after && x.before == x.after && y.before == x.before;
  expect(y.dilation == 1 || (even && 2 * y.before == (y.size - 1) * y.dilation));
  if (even && y.before > 0) layer.set({y.before == y.size / 2 * y.dilation ? Key("pad", 1) : Key("padding", y.before)});
  layer.set({{"activation", "linear"}});
  if (!even) return {{.name = "padding", .keys = side_keys(y, x)}, std::move(layer)};
  return {std::move(layer)};
}

std::vector<Section> deconvolution(const OnnxNode& node, const OnnxInputs& inputs, Shape input) {
  const OnnxArray* weights = optional_input(inputs, 1);
  expect(weights != nullptr && weights->sides.size() == 4 && weights->sides[0] == input.c &&
         !node.numbers.contains("output_shape") && !node.word("auto_pad", "").starts_with("SAME"));
  const std::int64_t groups = node.integer("group", 1), filters = groups * weights->sides[1];
  const auto [y, x] = windows_of(node, {weights->sides[2], weights->sides[3]}, Integers(4));
  const Integers extra = node.integers("output_padding", {0, 0});
  expect(groups >= 1 && groups <= input.c && y.size == x.size && y.stride == x.stride && y.dilation == 1 &&
         x.dilation == 1 && extra.size() == 2 && extra[0] == extra[1]);
  const bool even = y.before == y.after && x.before == x.after && y.before == x.before;
  Section layer{.name = "deconvolutional",
                .keys = {{"filters", filters}, {"size", y.size}, {"stride", y.stride}},
                .tensors = {{"weights", weights->values}, {"bias", bias_of(inputs, filters)}}};
  if (groups > 1) layer.set({{"groups", groups}});
  if (even && y.before > 0) layer.set({{"padding", y.before}});
  if (extra[0] > 0) layer.set({{"output_padding", extra[0]}});
  layer.set({{"activation", "linear"}});
  if (even) return {std::move(layer)};
  return {std::move(layer),
          {.name = "padding",
           .keys = side_keys({.before = -y.before, .after = -y.after}, {.before = -x.before, .after = -x.after})}};
}

Section connected(const OnnxNode& node, const OnnxInputs& inputs, const WindowedInput& x) {
  const OnnxArray* given = optional_input(inputs, 1);
  expect(given != nullptr && given->sides.size() == 2 && x.sides.size() == 2 && node.integer("transA", 0) == 0 &&
         node.real("alpha", 1) == 1 && node.real("beta", 1) == 1);
  const OnnxArray weights = node.integer("transB", 0) != 0 ? *given : evaluate({.op = "Transpose"}, {given}, 0)[0];
  expect(weights.sides[1] == x.shape.per_sample());
  return connected_layer(weights, inputs);
}

Section pooling(const OnnxNode& node, const WindowedInput& input) {
  const auto [y, x] = windows_of(node, node.integers("kernel_shape"), input.sides);
  expect(y.dilation == 1 && x.dilation == 1 && node.outputs.size() == 1);
  Section layer{.name = node.op == "MaxPool" ? "maxpool" : "local_avgpool", .keys = {{"size", y.size}}};
  if (y.size != x.size) layer.keys = {{"size_y", y.size}, {"size_x", x.size}};
  layer.set(stride_keys(y, x));
  // Darknet pads by size - 1 in all, with the odd cell at the end.
  const auto is_usual = [](const Axis& axis) {
    return axis.before == (axis.size - 1) / 2 && axis.after == axis.size / 2;
  };
  if (!is_usual(y) || !is_usual(x)) layer.set(side_keys(y, x));
  if (node.integer("ceil_mode", 0) != 0) layer.set({{"ceil_mode", 1}});
  if (node.op == "AveragePool" && node.integer("count_include_pad", 0) != 0) layer.set({{"count_include_pad", 1}});
  return layer;
}

Section global_pooling(const OnnxNode& node, const OnnxInputs& inputs) {
  if (node.op == "ReduceMean") {
    const Integers axes = integers_from(node, inputs, 1, "axes");
    expect(axes.size() == 2 && axis_among(axes[0], 4) * axis_among(axes[1], 4) == size_t{2} * 3);
  }
  if (node.op == "GlobalMaxPool") return {.name = "maxpool", .keys = {{"size", 0}}};
  return {.name = "avgpool"};
}

Section upsampling(const OnnxNode& node, const OnnxInputs& inputs, const WindowedInput& x) {
  const OnnxArray *sizes = optional_input(inputs, 3), *given = sizes != nullptr ? sizes : optional_input(inputs, 2);
  const Integers axes = node.integers("axes", {0, 1, 2, 3});
  expect(given != nullptr && given->values.size() == axes.size() &&
         node.word("keep_aspect_ratio_policy", "stretch") == "stretch");
  std::vector<float> factors(4, 1);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axis_among(axes[i], 4);
    factors[axis] = given->values[i] / (sizes != nullptr ? static_cast<float>(x.sides[axis]) : 1);
  }
  const float stride = std::round(factors[2]);
  const bool whole = stride >= 1 && stride <= 1024 && factors == std::vector<float>{1, 1, stride, stride};
  const std::string places = node.word("coordinate_transformation_mode", "half_pixel"),
                    rounding = node.word("nearest_mode", "round");
  const bool centred = places == "half_pixel" || places == "pytorch_half_pixel";
  if (node.word("mode", "nearest") == "nearest") {
    // These are the pairs of modes that repeat each cell.
    expect(whole && ((places == "asymmetric" && rounding == "floor") || (centred && rounding.starts_with("round"))),
           "does more than repeat each cell a whole number of times");
    return {.name = "upsample", .keys = {{"stride", static_cast<int>(stride)}}};
  }
  expect(node.word("mode", "") == "linear" && (centred || places == "align_corners") && factors[0] == 1 &&
             factors[1] == 1 && std::min(factors[2], factors[3]) >= 1 && std::max(factors[2], factors[3]) <= kMaxSide &&
             (whole || sizes != nullptr),
         "is no bilinear enlargement as PyTorch has them");
  Section layer{.name = "upsample", .keys = {{"mode", "bilinear"}, {"align_corners", !centred}}};
  // A size that the graph gives is another map's, which need not be the same multiple at another size of input.
  const auto side = [&](size_t axis) {
    return static_cast<int>(
        std::min<double>(std::round(1.0 * factors[axis] * static_cast<double>(x.sides[axis])), 1e9));
  };
  if (const std::optional<int> like =
          sizes != nullptr ? x.layer_of_size({.width = side(3), .height = side(2)}) : std::nullopt) {
    layer.inputs = {*like};
  } else {
    expect(whole, "resizes a map neither a whole number of times nor to an earlier map's size");
    layer.set({{"stride", static_cast<int>(stride)}});
  }
  return layer;
}

std::vector<Section> padded(const OnnxNode& node, const OnnxInputs& inputs) {
  const Integers pads = integers_from(node, inputs, 1, "pads");
  expect(pads.size() == 8 && pads[0] == 0 && pads[1] == 0 && pads[4] == 0 && pads[5] == 0 &&
         optional_input(inputs, 3) == nullptr);
  if (pads == Integers(8)) return {};
  const auto axis = [&](size_t i) {
    return Axis{.before = static_cast<int>(pads[i]), .after = static_cast<int>(pads[i + 4])};
  };
  Section layer{.name = "padding", .keys = side_keys(axis(2), axis(3))};
  const std::map<std::string, const char*> modes{
      {"constant", "constant"}, {"edge", "replicate"}, {"reflect", "reflect"}, {"wrap", "circular"}};
  expect(modes.contains(node.word("mode", "constant")));
  const OnnxArray* fill = optional_input(inputs, 2);
  layer.set({{"mode", modes.at(node.word("mode", "constant"))},
             {"value", fill != nullptr ? clamped(fill->values[0], -3e38F, 3e38F) : 0}});
  return {layer};
}

// The padding of a strided auto_pad depends on the input's size, and has been worked out for this one.
std::vector<Section> with_its_remainders(std::vector<Section> layers, const OnnxNode& node, Shape input) {
  const Integers strides = node.integers("strides", {1, 1});
  const std::int64_t stride = std::lcm(strides[0], strides[1]);
  if (stride > 1 && node.word("auto_pad", "").starts_with("SAME"))
    layers[0].set({{"made_for", formatted("{},{},{}", stride, input.h % stride, input.w % stride)}});
  return layers;
}

}  // namespace

bool is_windowed(const std::string& op) {
  constexpr std::string_view kOperators[] = {
      "Conv",          "Gemm",       "MatMul", "MaxPool", "AveragePool",  "GlobalAveragePool",
      "GlobalMaxPool", "ReduceMean", "Resize", "Pad",     "ConvTranspose"};
  return std::ranges::count(kOperators, op) > 0;
}

std::vector<Section> windowed_layers(const OnnxNode& node, const OnnxInputs& constants, const WindowedInput& x) {
  if (node.op == "Conv") return with_its_remainders(convolution(node, constants, x), node, x.shape);
  if (node.op == "Gemm" || node.op == "MatMul") return {connected(node, constants, x)};
  expect(x.sides == Integers{x.shape.n, x.shape.c, x.shape.h, x.shape.w});
  if (node.op == "Resize") return {upsampling(node, constants, x)};
  if (node.op == "ConvTranspose") return deconvolution(node, constants, x.shape);
  if (node.op == "Pad") return padded(node, constants);
  if (node.op.starts_with("Global") || node.op == "ReduceMean") return {global_pooling(node, constants)};
  // An exporter writes an adaptive pool as one window of the whole map, which would not follow another size.
  const bool whole = node.integers("kernel_shape") == Integers{x.shape.h, x.shape.w} &&
                     node.integers("pads", Integers(4)) == Integers(4) &&
                     !node.word("auto_pad", "").starts_with("SAME");
  if (whole && node.op == "AveragePool") return {global_pooling(node, constants)};
  return with_its_remainders({pooling(node, x)}, node, x.shape);
}

}  // namespace dusknet
