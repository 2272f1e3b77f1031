// One translate() for each kind of LayerOptions.

#include "engine/layers/common/shortcut_overlap.h"
#include "tools/onnx/operators.h"

namespace dusknet {
namespace {

OnnxValue translate(const ActivationOptions& options, const OnnxLayer& layer) {
  return activated(layer.x[0], options.activation);
}

OnnxValue translate(const AttentionOptions& options, const OnnxLayer& layer) {
  const AttentionHeads heads = options.heads_of(layer.shapes[0]);
  const std::int64_t tokens = std::int64_t{layer.output.h} * layer.output.w;
  // Each is [batch][head][channel][token].
  const auto part = [&](int first, int channels) {
    if (heads.interleaved)
      return layer.x[0]
          .reshaped({kAnyBatch, heads.count, layer.shapes[0].c / heads.count, tokens})
          .sliced(2, first, first + channels);
    return layer.x[0]
        .reshaped({kAnyBatch, layer.shapes[0].c, tokens})
        .sliced(1, first, first + heads.count * channels)
        .reshaped({kAnyBatch, heads.count, channels, tokens});
  };
  const OnnxValue queries = (part(heads.query(0), heads.key_channels) * heads.scale).transposed({0, 1, 3, 2});
  const OnnxValue shares =
      queries.then("MatMul", {part(heads.key(0), heads.key_channels)}).then("Softmax", {}, {{"axis", 3}});
  return part(heads.value(0), heads.value_channels)
      .then("MatMul", {shares.transposed({0, 1, 3, 2})})
      .reshaped(onnx_sides(layer.output));
}

OnnxValue translate(const AveragePoolOptions& options, const OnnxLayer& layer) {
  if (options.window.is_global()) return layer.x[0].then("GlobalAveragePool");
  return pooled(layer.x[0], layer.shapes[0], options.window.resolve(layer.shapes[0]),
                options.count_padding ? Pool::average_with_padding : Pool::average);
}

OnnxValue translate(const BatchNormOptions& /*options*/, const OnnxLayer& layer) {
  return batch_normalized(layer.x[0], layer);
}

OnnxValue translate(const BilinearOptions& options, const OnnxLayer& layer) {
  return resampled(layer.x[0], layer.shapes[0], {.width = layer.output.w, .height = layer.output.h},
                   options.align_corners ? Resampling::aligned : Resampling::linear);
}

OnnxValue translate(const CellsOptions& /*options*/, const OnnxLayer& layer) {
  return layer.x[0].sliced(3, 1, layer.shapes[0].w).reshaped(onnx_sides(layer.output));
}

OnnxValue translate(const ConvolutionOptions& options, const OnnxLayer& layer) {
  const auto [filters, down, across, index] = options.geometry(layer.shapes[0]);
  const OnnxValue sums =
      layer.x[0].then("Conv", options.normalized ? std::vector{layer.filters} : std::vector{layer.filters, layer.bias},
                      {{"kernel_shape", Integers{down.size, across.size}},
                       {"strides", Integers{down.stride, across.stride}},
                       {"pads", Integers{down.before, across.before, down.after, across.after}},
                       {"dilations", Integers{down.dilation, across.dilation}},
                       {"group", filters.groups}});
  return activated(options.normalized ? batch_normalized(sums, layer) : sums, options.activation);
}

OnnxValue translate(const CropOptions& options, const OnnxLayer& layer) {
  const int top = (layer.shapes[0].h - options.height) / 2, left = (layer.shapes[0].w - options.width) / 2;
  const OnnxValue cut = layer.x[0].sliced(2, top, top + options.height).sliced(3, left, left + options.width);
  return options.adjust ? cut * 2 + -1 : cut;
}

OnnxValue translate(const CustomOptions& /*options*/, const OnnxLayer& /*layer*/) {
  fail(ErrorKind::argument, {}, "the network has a layer of your own, which ONNX has no operator for");
}

OnnxValue translate(const DeconvolutionOptions& options, const OnnxLayer& layer) {
  const OnnxValue sums = layer.x[0].then(
      "ConvTranspose", options.normalized ? std::vector{layer.filters} : std::vector{layer.filters, layer.bias},
      {{"kernel_shape", Integers(2, options.window.size)},
       {"strides", Integers(2, options.window.stride)},
       {"pads", Integers(4, options.window.before)},
       {"output_padding", Integers(2, options.output_padding)},
       {"group", options.groups}});
  return activated(options.normalized ? batch_normalized(sums, layer) : sums, options.activation);
}

OnnxValue translate(const GateOptions& options, const OnnxLayer& layer) {
  return activated(layer.x[1] * layer.x[0], options.activation);
}

OnnxValue translate(const Head& head, const OnnxLayer& layer) { return head_output(head, layer.x[0], layer.output); }

OnnxValue translate(const OutlineForm& /*options*/, const OnnxLayer& layer) { return layer.x[0]; }
OnnxValue translate(const IdentityOptions& /*options*/, const OnnxLayer& layer) { return layer.x[0]; }

OnnxValue translate(const LayerNormOptions& options, const OnnxLayer& layer) {
  const auto mean = [](const OnnxValue& x) { return x.then("ReduceMean", {}, {{"axes", Integers{1}}}); };
  const OnnxValue centred = layer.x[0] - mean(layer.x[0]);
  const OnnxValue deviation = (mean(centred.then("Pow", {centred.graph->scalar(2)})) + options.epsilon).then("Sqrt");
  const Integers per_channel{1, layer.output.c, 1, 1};
  return centred.then("Div", {deviation}) * layer.gamma.reshaped(per_channel) + layer.bias.reshaped(per_channel);
}

OnnxValue translate(const MaxPoolOptions& options, const OnnxLayer& layer) {
  return pooled(layer.x[0], layer.shapes[0], options.window.resolve(layer.shapes[0]), Pool::maximum);
}

OnnxValue translate(const PaddingOptions& options, const OnnxLayer& layer) {
  const auto& [down, across, mode, fill] = options;
  if (mode == PadMode::constant)
    return layer.x[0].padded({0, 0, down.before, across.before, 0, 0, down.after, across.after}, fill);
  const auto gather = [&](const OnnxValue& x, int axis, const AxisTable& table) {
    const int* sources = table.index().sources;
    return x.then("Gather", {x.graph->integers({sources, sources + table.outputs()})}, {{"axis", axis}});
  };
  return gather(gather(layer.x[0], 2, AxisTable::padding(down, mode, layer.shapes[0].h)), 3,
                AxisTable::padding(across, mode, layer.shapes[0].w));
}

OnnxValue translate(const ReorgOptions& options, const OnnxLayer& layer) {
  const Shape deep = options.by_output ? layer.output : layer.shapes[0];
  const int s = options.stride, channels = deep.c / (s * s);
  const OnnxValue moved =
      options.reverse ? layer.x[0].reshaped({kAnyBatch, s, s, channels, deep.h, deep.w}).transposed({0, 3, 4, 1, 5, 2})
                      : layer.x[0].reshaped({kAnyBatch, channels, deep.h, s, deep.w, s}).transposed({0, 3, 5, 1, 2, 4});
  return moved.reshaped(onnx_sides(layer.output));
}

OnnxValue translate(const RouteOptions& options, const OnnxLayer& layer) {
  std::vector<OnnxValue> parts = layer.x;
  for (size_t i = 0; i < parts.size() && options.groups > 1; ++i) {
    const std::int64_t channels = layer.shapes[i].c / options.groups;
    parts[i] = parts[i].sliced(1, channels * options.group, channels * (options.group + 1));
  }
  return joined(parts, 1);
}

// The overlap's cells of `x`, laid out as the output is, with zeros elsewhere.
OnnxValue spread(OnnxValue x, Shape cells, int from_step, int to_step, Shape output) {
  x = x.sliced(1, 0, cells.c)
          .sliced(2, 0, std::int64_t{cells.h} * from_step, from_step)
          .sliced(3, 0, std::int64_t{cells.w} * from_step, from_step);
  if (to_step > 1) {
    x = x.reshaped({kAnyBatch, cells.c, cells.h, 1, cells.w, 1})
            .padded({0, 0, 0, 0, 0, 0, 0, 0, 0, to_step - 1, 0, to_step - 1});
    cells = {1, cells.c, cells.h * to_step, cells.w * to_step};
    x = x.reshaped(onnx_sides(cells));
  }
  return x.padded({0, 0, 0, 0, 0, output.c - cells.c, output.h - cells.h, output.w - cells.w});
}

OnnxValue translate(const ShortcutOptions& options, const OnnxLayer& layer) {
  OnnxValue z = layer.x[0];
  for (size_t i = 1; i < layer.x.size(); ++i) {
    const auto [cells, added_step, step] = ShortcutOverlap(layer.output, layer.shapes[i]);
    if (options.alpha != 1) z = z + spread(layer.x[0], cells, step, step, layer.output) * (options.alpha - 1);
    const bool whole = layer.shapes[i] == layer.output;
    z = z + (whole ? layer.x[i] : spread(layer.x[i], cells, added_step, step, layer.output)) * options.beta;
  }
  return activated(z, options.activation);
}

OnnxValue translate(const SoftmaxOptions& options, const OnnxLayer& layer) {
  if (options.spatial) {  // before opset 13, Softmax takes all the axes from the one that is named
    const OnnxValue pixels = layer.x[0].then("Transpose", {}, {{"perm", std::vector<std::int64_t>{0, 2, 3, 1}}});
    return (pixels * (1 / options.temperature))
        .then("Softmax", {}, {{"axis", 3}})
        .then("Transpose", {}, {{"perm", std::vector<std::int64_t>{0, 3, 1, 2}}});
  }
  const OnnxValue groups = layer.x[0].reshaped({kAnyBatch, options.groups, layer.output.c / options.groups});
  return (groups * (1 / options.temperature)).then("Softmax", {}, {{"axis", 2}}).reshaped(onnx_sides(layer.output));
}

OnnxValue translate(const TokensOptions& options, const OnnxLayer& layer) {
  const Shape x = layer.shapes[0];
  const OnnxValue &class_token = layer.custom[0], &positions = layer.custom[1];
  const OnnxValue map = positions.sliced(0, 1, 1 + options.side * options.side)
                            .reshaped({1, options.side, options.side, x.c})
                            .transposed({0, 3, 1, 2});
  const OnnxValue cells = layer.x[0] + resampled(map, {.h = options.side, .w = options.side},
                                                 {.width = x.w, .height = x.h}, Resampling::cubic);
  const auto along_row = [](int before, int after) { return Integers{0, 0, 0, before, 0, 0, 0, after}; };
  return cells.reshaped({kAnyBatch, x.c, 1, layer.output.w - 1}).padded(along_row(1, 0)) +
         (class_token + positions.sliced(0, 0, 1)).padded(along_row(0, layer.output.w - 1));
}

OnnxValue translate(const UpsampleOptions& options, const OnnxLayer& layer) {
  if (options.stride > 0) return enlarged(layer.x[0], options.stride) * options.scale;
  const Axis block{.size = -options.stride, .stride = -options.stride};
  return pooled(layer.x[0], layer.shapes[0], {Axis(), block, block}, Pool::average) * options.scale;
}

}  // namespace

OnnxValue translate_layer(const LayerOptions& options, const OnnxLayer& layer) {
  return std::visit([&](const auto& own) { return translate(own, layer); }, options);
}

}  // namespace dusknet
