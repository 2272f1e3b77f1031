#include "tools/onnx/import_layers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/core/random.h"
#include "tools/onnx/importer.h"

namespace dusknet {

Importer::Importer(const OnnxFile& file, const GraphStructure& structure, Shape input)
    : file_(file), structure_(structure), result_(input) {
  values_[file.inputs.begin()->first] = map_of(kNetworkInput);
  for (const auto& [name, array] : file.constants) stored_weights_ += array.values.size();
}

ImportedLayers Importer::run() {
  for (const OnnxNode& node : structure_.nodes) {
    try {
      node_ = &node;
      in_.clear();
      for (const std::string& name : node.inputs) in_.push_back(name.empty() ? nullptr : &value(name));
      std::vector<GraphValue> results = outputs();
      for (GraphValue& result : results) result.made_by = &node;
      for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i)
        values_.try_emplace(node.outputs[i], std::move(results[i]));
    } catch (const Error& error) {
      fail(ErrorKind::weights, {}, "its node '{}', a {}, {}", node.name, node.op, error.what());
    }
  }
  if (!structure_.prototypes.empty() && value(structure_.prototypes).is_map())
    result_.prototypes = layer_of(value(structure_.prototypes));
  // A segmenter may have further maps like its first, which only help it to train.
  GraphValue& first = value(structure_.outputs[0]);
  bool all_alike = first.is_map();
  for (const std::string& name : structure_.outputs) {
    all_alike = all_alike && value(name).is_map() && value(name).array.sides == first.array.sides;
    result_.outputs.push_back(value(name).array);
  }
  if (all_alike) {
    // It may have its channels last, or have lost the axis of a lone channel.
    const Shape whole = shape(first);
    const bool is_whole = first.array.sides.size() > 2 && (first.arrangement == Arrangement::channels_last(whole) ||
                                                           first.arrangement == Arrangement::channels_first(whole));
    const int layer = is_whole ? activated_layer(first) : layer_of(first);
    const bool is_map =
        (is_whole || first.array.sides == map_of(layer).array.sides) && shape(first).pixels() > shape(first).n;
    if (is_map || (structure_.outputs.size() == 1 && shape(first).pixels() == shape(first).n)) result_.scores = layer;
  }
  return std::move(result_);
}

GraphValue& Importer::value(const std::string& name) {
  if (!values_.contains(name) && !file_.constants.contains(name)) refuse("reads a tensor that nothing makes");
  if (!values_.contains(name)) values_[name].array = file_.constants.at(name);
  return values_[name];
}

GraphValue& Importer::in(size_t index) const {
  if (index >= in_.size() || in_[index] == nullptr) refuse("lacks an input");
  return *in_[index];
}

OnnxInputs Importer::constants() const {
  OnnxInputs arrays;
  for (const GraphValue* own : in_) {
    if (own != nullptr && own != in_[0] && (own->is_map() || own->is_probe))
      refuse("has weights or options that depend on the picture");
    arrays.push_back(own != nullptr && !own->is_map() ? &own->array : nullptr);
  }
  return arrays;
}

GraphValue Importer::map_of(int layer) const {
  const Shape output = result_.shapes[layer];
  return {.layer = layer, .array = {.sides = {output.n, output.c, output.h, output.w}}};
}

GraphValue Importer::add(Section layer, const GraphValue* like) {
  constexpr size_t kMostLayers = 5000;
  if (result_.spec.layers.size() >= kMostLayers) refuse("is past the limit of 5000 layers");
  for (const auto& [part, values] : layer.tensors) weights_ += values.size();
  // A weight that is used again is copied, and a file could use one without end.
  if (weights_ > 4 * stored_weights_ + (1 << 24))
    refuse("is past the limit of 4 times the weights that the file holds");
  GraphValue map = map_of(result_.add(std::move(layer)));
  if (like == nullptr) return map;
  map.array.sides = like->array.sides;
  map.arrangement = like->arrangement;
  return map;
}

std::vector<GraphValue> Importer::outputs() {
  const std::string& op = node_->op;
  if (op == "Shape") {
    const Integers& sides = in(0).array.sides;
    const OnnxArray all{.sides = {std::ssize(sides)}, .values = {sides.begin(), sides.end()}, .whole = true};
    const OnnxNode slice{
        .op = "Slice",
        .numbers = {{"starts", {.values = {node_->real("start", 0)}}}, {"ends", {.values = {node_->real("end", 99)}}}}};
    return {{.array = evaluate(slice, {&all}, file_.opset)[0]}};
  }
  const auto is_map = [](const GraphValue* own) { return own != nullptr && own->is_map(); };
  const auto is_probe = [](const GraphValue* own) { return own != nullptr && own->is_probe; };
  if (op == "CastLike" && !in(0).is_map() && in(1).is_map()) return {in(0)};
  if (std::ranges::any_of(in_, is_map) && std::ranges::none_of(in_, is_probe)) {
    if (std::ranges::any_of(in_, [](const GraphValue* own) { return own != nullptr && own->scores; }))
      return {attend()};
    if (op == "Split") return split();
    if (std::optional<GraphValue> map = as_layer()) return {*map};
  }
  OnnxInputs arrays;
  std::vector<OnnxArray> probes(in_.size());
  for (const GraphValue* own : in_) arrays.push_back(own != nullptr ? &own->array : nullptr);
  for (size_t i = 0; i < in_.size(); ++i) {
    if (is_map(in_[i])) arrays[i] = &(probes[i] = leave_network(*in_[i]));
  }
  std::vector<GraphValue> results;
  for (OnnxArray& array : evaluate(*node_, arrays, file_.opset)) {
    spend(array.values.size());
    results.push_back({.array = std::move(array),
                       .is_probe = std::ranges::any_of(in_, is_map) || std::ranges::any_of(in_, is_probe)});
  }
  return results;
}

void Importer::spend(size_t values) {
  constexpr size_t kMostValues = size_t{1} << 28;
  if ((evaluated_ += values) > kMostValues)
    refuse("is past the limit of 2^28 values outside the layers; export it at a smaller size or batch");
}

OnnxArray Importer::leave_network(GraphValue& map) {
  Exit exit{.layer = layer_of(map), .shape = shape(map)};
  spend(2 * exit.shape.count());
  if (exit.layer == kNetworkInput) refuse();
  const std::vector<Section>& layers = result_.spec.layers;
  const Section& joined = layers[exit.layer];
  std::vector<bool> squashed;
  for (const int part : joined.name == "route" && joined.keys.empty() ? joined.inputs : std::vector{exit.layer}) {
    const bool logistic = part != kNetworkInput && activation_of(layers[part]) == Activation::logistic;
    squashed.insert(squashed.end(), result_.shapes[part].c, logistic);
    exit.parts.push_back(logistic ? layers[part].inputs[0] : part);
  }
  OnnxArray array{.sides = map.array.sides, .values = std::vector<float>(exit.shape.count())};
  const Random random(exit.layer + 1, 0, 0, Purpose::synthetic);
  for (size_t i = 0; i < array.values.size(); ++i) {
    const Cell at = exit.shape.cell(i);
    const float draw = 3 * random.at(i) - 1.5F,
                raw = draw + std::copysign(0.5F, draw);  // clear of 0, which tells nothing
    exit.raw.push_back(raw);
    array.values[static_cast<size_t>(at.n) * exit.shape.per_sample() + exit.shape.flat_index(at)] =
        squashed[at.c] ? logistic(raw) : raw;
  }
  if (std::ranges::count(result_.exits, exit.layer, &Exit::layer) == 0) result_.exits.push_back(std::move(exit));
  return array;
}

std::optional<GraphValue> Importer::as_layer() {
  const std::string& op = node_->op;
  if (is_pointwise(op)) return pointwise();
  if (op == "Concat") return concatenation();
  GraphValue& x = in(0);
  if (!x.is_map()) refuse("is not supported");
  if (op == "Identity" || op == "Dropout" || op == "CastLike" ||
      (op == "Cast" && std::ranges::count(Integers{1, 10, 11}, node_->integer("to", 1)) > 0))
    return x;
  if (std::ranges::count(std::array{"Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather"}, op) > 0)
    return moved();
  if (op == "LayerNormalization" || op == kNormalizeOp) return layer_norm();
  if (op == "MatMul" && in(1).is_map()) return attention_scores();
  if ((op == "MatMul" || op == "Gemm") && (x.arrangement || x.array.sides.size() > 2)) return product_in_each_cell();
  if (op == "Slice") return slice();
  if (op == "BatchNormalization") return batch_norm();
  if (op == "Softmax" || op == "LogSoftmax" || op == "ArgMax") return softmax();
  if (!is_windowed(op)) refuse("is not supported");
  const std::vector<int> corners = op == "Conv" ? std::exchange(x.corners, {}) : std::vector<int>();
  const int source = layer_of(x);
  x.corners = corners;
  GraphValue map = map_of(source);
  for (Section& layer :
       windowed_layers(*node_, constants(),
                       {.shape = shape(x), .sides = x.array.sides, .corners = corners, .layer_of_size = [&](Size size) {
                          return layer_of_size(size);
                        }})) {
    layer.inputs.insert(layer.inputs.begin(), map.layer);
    map = add(std::move(layer));
  }
  if (op == "Gemm" || op == "MatMul" || (op == "ReduceMean" && node_->integer("keepdims", 1) == 0))
    map.array.sides.resize(2);
  return map;
}

std::optional<int> Importer::layer_of_size(Size size) const {
  for (int layer = kNetworkInput; layer < std::ssize(result_.spec.layers); ++layer) {
    if (result_.shapes[layer].w == size.width && result_.shapes[layer].h == size.height) return layer;
  }
  return std::nullopt;
}

ImportedLayers import_layers(const OnnxFile& file, const GraphStructure& structure, Shape input) {
  return Importer(file, structure, input).run();
}

}  // namespace dusknet
