// The nodes that act on each value or each cell alone: activations, sums, products and norms.

#include <algorithm>
#include <utility>

#include "tools/onnx/curve.h"
#include "tools/onnx/importer.h"

namespace dusknet {

GraphValue Importer::affine(GraphValue& x, std::vector<float> scales, std::vector<float> shifts) {
  Section layer = affine_layer(std::move(scales), std::move(shifts));
  layer.inputs = {activated_layer(x)};
  return add(std::move(layer), &x);
}

int Importer::activated_layer(GraphValue& map) {
  if (!map.is_map() || !map.corners.empty() || map.scores) refuse();
  const std::vector<float> curve = std::exchange(map.curve, {});
  if (curve.empty()) return map.layer;
  for (int kind = 0; kind < static_cast<int>(Activation::count); ++kind) {
    const auto activation = static_cast<Activation>(kind);
    if (!traces(curve, [&](float x) { return activate(activation, x); })) continue;
    if (activation != Activation::linear)
      map = add({.name = "activation", .keys = {{"activation", activation_name(activation)}}, .inputs = {map.layer}},
                &map);
    return map.layer;
  }
  const float slope = (curve[1] - curve[0]) / (2 * curve_points()[1]), shift = (curve[1] + curve[0]) / 2;
  // A clip of a line to any range is a hardtan between two changes of scale.
  if (const std::optional<ClippedLine> line = clipped_line(curve)) {
    const int channels = shape(map).c;
    const float middle = (line->low + line->high) / 2, half = (line->high - line->low) / 2;
    map = affine(map, std::vector(channels, line->slope / half), std::vector(channels, (line->shift - middle) / half));
    map = add({.name = "activation", .keys = {{"activation", "hardtan"}}, .inputs = {map.layer}}, &map);
    map = affine(map, std::vector(channels, half), std::vector(channels, middle));
    return map.layer;
  }
  // A leaky ReLU of any slope a is (1 - a) relu(x) + a x.
  if (const float leak = curve[0] / curve_points()[0]; traces(curve, [&](float x) { return x > 0 ? x : leak * x; })) {
    const std::vector<float> zeros(shape(map).c);
    GraphValue above = add({.name = "activation", .keys = {{"activation", "relu"}}, .inputs = {map.layer}}, &map);
    const int bent = affine(above, std::vector(zeros.size(), 1 - leak), zeros).layer;
    const int straight = affine(map, std::vector(zeros.size(), leak), zeros).layer;
    map = add({.name = "shortcut", .keys = {{"activation", "linear"}}, .inputs = {straight, bent}}, &map);
    return map.layer;
  }
  if (!traces(curve, [&](float x) { return slope * x + shift; }))
    refuse(map, "reads an activation that we do not have");
  map = affine(map, std::vector(shape(map).c, slope), std::vector(shape(map).c, shift));
  return map.layer;
}

GraphValue Importer::softmax() {
  GraphValue& x = in(0);
  const int layer = activated_layer(x);
  const Integers& sides = x.array.sides;
  const bool takes_later_axes = file_.opset < 13 && node_->op != "ArgMax";
  const size_t axis = axis_among(node_->integer("axis", node_->op == "ArgMax" ? 0
                                                        : takes_later_axes    ? 1
                                                                              : -1),
                                 sides.size());
  if (node_->op != "Softmax" && node_->outputs[0] != structure_.outputs[0]) refuse();
  if (!x.arrangement && sides[axis] == shape(x).per_sample()) return add({.name = "softmax", .inputs = {layer}}, &x);
  if (!has_channels_along(axis, x) || (takes_later_axes && axis + 1 != sides.size())) refuse();
  return add({.name = "softmax", .keys = {{"spatial", 1}}, .inputs = {layer}}, &x);
}

GraphValue Importer::layer_norm() {
  GraphValue& x = in(0);
  const size_t rank = x.array.sides.size(), axis = axis_among(node_->integer("axis", -1), rank), channels = shape(x).c;
  if (!has_channels_along(axis, x) || (node_->op != kNormalizeOp && axis + 1 != rank))
    refuse("normalises over more than channels");
  const OnnxInputs given = constants();
  const auto or_else = [&](size_t index, float value) {
    if (index >= given.size() || given[index] == nullptr) return std::vector(channels, value);
    if (given[index]->values.size() != channels) refuse();
    return given[index]->values;
  };
  return add({.name = "layernorm",
              .keys = {{"epsilon", node_->real("epsilon", 1e-5F)}},
              .inputs = {activated_layer(x)},
              .tensors = {{"gamma", or_else(1, 1)}, {"bias", or_else(2, 0)}}},
             &x);
}

GraphValue Importer::pointwise() {
  GraphValue& x = **std::ranges::find_if(in_, [](const GraphValue* own) { return own != nullptr && own->is_map(); });
  const auto extends_curve = [&](const GraphValue* own) {
    if (own == nullptr || !own->is_map()) return own == nullptr || own->array.values.size() == 1;
    return own->layer == x.layer && own->corners.empty() && own->array.sides == x.array.sides &&
           own->arrangement == x.arrangement;
  };
  if (std::ranges::all_of(in_, extends_curve)) {
    std::vector<OnnxArray> samples(in_.size());
    OnnxInputs arrays(in_.size());
    for (size_t i = 0; i < in_.size(); ++i) {
      if (in_[i] == nullptr) continue;
      samples[i].values = in_[i]->is_map() ? in_[i]->curve : in_[i]->array.values;
      if (samples[i].values.empty()) samples[i].values = curve_points();
      samples[i].sides = {std::ssize(samples[i].values)};
      arrays[i] = &samples[i];
    }
    return {.layer = x.layer,
            .array = x.array,
            .curve = evaluate(*node_, arrays, file_.opset)[0].values,
            .arrangement = x.arrangement};
  }
  if (in_.size() != 2) refuse();
  return in(0).is_map() && in(1).is_map() ? of_two_maps() : with_channel_constants(x, &x == in_[0] ? in(1) : in(0));
}

GraphValue Importer::of_two_maps() {
  const bool alike = in(0).arrangement == in(1).arrangement && shape(in(0)) == shape(in(1));
  const int a = alike ? activated_layer(in(0)) : layer_of(in(0)), b = alike ? activated_layer(in(1)) : layer_of(in(1));
  if (in(0).array.sides == in(1).array.sides && shape(in(0)) == shape(in(1)) &&
      (node_->op == "Add" || node_->op == "Mul"))
    return add({.name = node_->op == "Add" ? "shortcut" : "sam",
                .keys = {{"activation", "linear"}},
                .inputs = {std::max(a, b), std::min(a, b)}},
               &in(0));
  for (const int gate : {0, 1}) {  // one for each cell, or for each channel
    const GraphValue& scaled = in(1 - gate);
    if (node_->op == "Mul" && scaled.array.sides.size() == 4 &&
        in(gate).array.sides == Integers{shape(scaled).n, 1, shape(scaled).h, shape(scaled).w})
      return add({.name = "scale_channels",
                  .keys = {{"scale_wh", 1}, {"activation", "linear"}},
                  .inputs = {in(gate).layer, scaled.layer}});
    if (node_->op == "Mul" && scaled.array.sides.size() == 4 &&
        in(gate).array.sides == Integers{shape(scaled).n, shape(scaled).c, 1, 1})
      return add(
          {.name = "scale_channels", .keys = {{"activation", "linear"}}, .inputs = {in(gate).layer, scaled.layer}});
  }
  refuse();
}

GraphValue Importer::with_channel_constants(GraphValue& x, const GraphValue& constant) {
  const size_t channels = shape(x).c, rank = x.array.sides.size(), own_rank = constant.array.sides.size();
  const std::string& op = node_->op;
  const bool adds = op == "Add" || op == "Sub", commutes = op == "Add" || op == "Mul";
  const size_t axis = std::ranges::find(constant.array.sides, channels) - constant.array.sides.begin();
  if (constant.array.values.size() != channels || own_rank > rank || axis == own_rank ||
      !has_channels_along(rank - own_rank + axis, x) || (!commutes && (&x != in_[0] || (op != "Sub" && op != "Div"))))
    refuse();
  std::vector<float> numbers = constant.array.values;
  for (float& number : numbers) {
    if (!commutes) number = adds ? -number : 1 / number;
  }
  return adds ? affine(x, std::vector<float>(channels, 1), numbers) : affine(x, numbers, std::vector<float>(channels));
}

GraphValue Importer::batch_norm() {
  layer_of(in(0));
  const size_t channels = shape(in(0)).c;
  for (size_t i = 1; i < 5; ++i) {
    if (in(i).array.values.size() != channels || node_->integer("training_mode", 0) != 0) refuse();
  }
  std::vector<float> scales = in(1).array.values, shifts = in(2).array.values;
  for (size_t c = 0; c < channels; ++c) {
    scales[c] /= std::sqrt(in(4).array.values[c] + node_->real("epsilon", 1e-5F));
    shifts[c] -= scales[c] * in(3).array.values[c];
  }
  return affine(in(0), scales, shifts);
}

}  // namespace dusknet
