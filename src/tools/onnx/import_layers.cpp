#include "tools/onnx/import_layers.h"

#include <algorithm>
#include <set>

#include "engine/core/random.h"
#include "engine/layers/layer.h"
#include "tools/onnx/evaluate.h"

namespace dusknet {
namespace {

// What is known of one of the graph's tensors.
struct Value {
  static constexpr int kNoLayer = kNetworkInput - 1;

  int layer = kNoLayer;   // whose output it comes from, if it is a feature map
  OnnxArray array;        // its sides; and the values of anything but a map
  bool is_probe = false;  // it comes from an exit
  // A map may still be due a function of each value, which is known by its results at curve_points();
  std::vector<float> curve = {};
  // or be every second row and column, from these corners, each numbered 2 * row + column. Four make YOLOX's stem.
  std::vector<int> corners = {};

  bool is_map() const { return layer != kNoLayer; }
};

// The far ones find a clip at any value that a map could reach.
std::vector<float> curve_points() {
  std::vector<float> points{-40, 40, -1e9F, 1e9F};
  for (int power = -4; power < 9; ++power)
    points.insert(points.end(),
                  {-std::pow(10.0F, static_cast<float>(power)), std::pow(10.0F, static_cast<float>(power))});
  for (int i = -32; i <= 32; ++i) points.push_back(0.26F * static_cast<float>(i) + 0.011F);
  return points;
}

template <class Function>
bool traces(const std::vector<float>& curve, const Function& function) {
  return std::ranges::equal(curve, curve_points(),
                            [&](float y, float x) { return std::abs(y - function(x)) <= 1e-4F * (1 + std::abs(y)); });
}

// Each node after those that it needs, going from the outputs and through each node's inputs in turn. So the file's own
// order does not matter, and a chain of layers stays together.
std::vector<const OnnxNode*> needed_nodes(const OnnxFile& file) {
  std::map<std::string_view, const OnnxNode*> makers;
  for (const OnnxNode& node : file.nodes) {
    for (const std::string& output : node.outputs) makers[output] = &node;
  }
  const OnnxNode end{.inputs = file.outputs};
  std::vector<const OnnxNode*> order;
  std::set<const OnnxNode*> met;
  for (std::vector<std::pair<const OnnxNode*, size_t>> path{{&end, 0}}; !path.empty();) {
    const OnnxNode* node = path.back().first;
    if (const size_t next = path.back().second++; next == node->inputs.size()) {
      if (node != &end) order.push_back(node);
      path.pop_back();
    } else if (const auto maker = makers.find(node->inputs[next]);
               maker != makers.end() && met.insert(maker->second).second) {
      path.emplace_back(maker->second, 0);
    }
  }
  return order;
}

class Importer {
 public:
  Importer(const OnnxFile& file, Shape input) : file_(file), result_(input) {
    values_[file.inputs.begin()->first] = map_of(kNetworkInput);
    for (const auto& [name, array] : file.constants) stored_weights_ += array.values.size();
  }

  ImportedLayers run() {
    for (const OnnxNode* node : needed_nodes(file_)) {
      try {
        node_ = node;
        in_.clear();
        for (const std::string& name : node->inputs) in_.push_back(name.empty() ? nullptr : &value(name));
        std::vector<Value> results = outputs();
        for (size_t i = 0; i < std::min(results.size(), node->outputs.size()); ++i)
          values_.try_emplace(node->outputs[i], std::move(results[i]));
      } catch (const Error& error) {
        fail(ErrorKind::weights, {}, "its node '{}', a {}, {}", node->name, node->op, error.what());
      }
    }
    for (const std::string& name : file_.outputs) {
      Value& output = value(name);
      if (output.is_map() && file_.outputs.size() == 1 && shape(output).pixels() == shape(output).n)
        result_.scores = layer_of(output);
      result_.outputs.push_back(output.array);
    }
    return std::move(result_);
  }

 private:
  [[noreturn]] static void refuse(const char* reason = "is not supported in this form") {
    fail(ErrorKind::weights, {}, "{}", reason);
  }

  Value& value(const std::string& name) {
    if (!values_.contains(name) && !file_.constants.contains(name)) refuse("reads a tensor that nothing makes");
    if (!values_.contains(name)) values_[name].array = file_.constants.at(name);
    return values_[name];
  }
  Value& in(size_t index) const {
    if (index >= in_.size() || in_[index] == nullptr) refuse("lacks an input");
    return *in_[index];
  }
  // The node's constant inputs, with null in place of the others.
  OnnxInputs constants() const {
    OnnxInputs arrays;
    for (const Value* own : in_) {
      if (own != nullptr && own != in_[0] && (own->is_map() || own->is_probe))
        refuse("has weights or options that depend on the picture");
      arrays.push_back(own != nullptr && !own->is_map() ? &own->array : nullptr);
    }
    return arrays;
  }
  Shape shape(const Value& map) const { return result_.shapes[map.layer]; }
  Value map_of(int layer) const {
    const Shape output = result_.shapes[layer];
    return {.layer = layer, .array = {.sides = {output.n, output.c, output.h, output.w}}};
  }
  // Adds a layer. With `like`, the result keeps that map's sides, which may have been flattened.
  Value add(Section layer, const Value* like = nullptr) {
    constexpr size_t kMostLayers = 5000;
    if (result_.spec.layers.size() >= kMostLayers) refuse("is past the limit of 5000 layers");
    for (const auto& [part, values] : layer.tensors) weights_ += values.size();
    // A weight that is used again is copied, and a file could use one without end.
    if (weights_ > 4 * stored_weights_ + (1 << 24))
      refuse("is past the limit of 4 times the weights that the file holds");
    Value map = map_of(result_.add(std::move(layer)));
    if (like != nullptr) map.array.sides = like->array.sides;
    return map;
  }

  Value affine(Value& x, std::vector<float> scales, std::vector<float> shifts) {
    Section layer = affine_layer(std::move(scales), std::move(shifts));
    layer.inputs = {layer_of(x)};
    return add(std::move(layer), &x);
  }

  // Makes a layer of whatever is still due.
  int layer_of(Value& map) {
    if (!map.is_map() || !map.corners.empty()) refuse();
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
    // A clip to any range is a hardtan between two changes of scale.
    if (const float low = curve[2], high = curve[3];
        low < high && high < 1e6F && low > -1e6F && traces(curve, [&](float x) { return clamped(x, low, high); })) {
      const int channels = shape(map).c;
      const float middle = (low + high) / 2, half = (high - low) / 2;
      map = affine(map, std::vector(channels, 1 / half), std::vector(channels, -middle / half));
      map = add({.name = "activation", .keys = {{"activation", "hardtan"}}, .inputs = {map.layer}}, &map);
      map = affine(map, std::vector(channels, half), std::vector(channels, middle));
      return map.layer;
    }
    if (!traces(curve, [&](float x) { return slope * x + shift; })) refuse("reads an activation that we do not have");
    map = affine(map, std::vector(shape(map).c, slope), std::vector(shape(map).c, shift));
    return map.layer;
  }

  std::vector<Value> outputs() {
    const std::string& op = node_->op;
    if (op == "Shape") {
      const Integers& sides = in(0).array.sides;
      const OnnxArray all{.sides = {std::ssize(sides)}, .values = {sides.begin(), sides.end()}, .whole = true};
      const OnnxNode slice{.op = "Slice",
                           .numbers = {{"starts", {.values = {node_->real("start", 0)}}},
                                       {"ends", {.values = {node_->real("end", 99)}}}}};
      return {{.array = evaluate(slice, {&all}, file_.opset)[0]}};
    }
    const auto is_map = [](const Value* own) { return own != nullptr && own->is_map(); };
    const auto is_probe = [](const Value* own) { return own != nullptr && own->is_probe; };
    if (op == "CastLike" && !in(0).is_map() && in(1).is_map()) return {in(0)};
    if (std::ranges::any_of(in_, is_map) && std::ranges::none_of(in_, is_probe)) {
      if (op == "Split") return split();
      if (std::optional<Value> map = as_layer()) return {*map};
    }
    OnnxInputs arrays;
    std::vector<OnnxArray> probes(in_.size());
    for (const Value* own : in_) arrays.push_back(own != nullptr ? &own->array : nullptr);
    for (size_t i = 0; i < in_.size(); ++i) {
      if (is_map(in_[i])) arrays[i] = &(probes[i] = leave_network(*in_[i]));
    }
    std::vector<Value> results;
    for (OnnxArray& array : evaluate(*node_, arrays, file_.opset)) {
      spend(array.values.size());
      results.push_back({.array = std::move(array),
                         .is_probe = std::ranges::any_of(in_, is_map) || std::ranges::any_of(in_, is_probe)});
    }
    return results;
  }

  void spend(size_t values) {
    constexpr size_t kMostValues = size_t{1} << 28;
    if ((evaluated_ += values) > kMostValues)
      refuse("is past the limit of 2^28 values outside the layers; export it at a smaller size or batch");
  }

  // Gives the map's random values, channels first.
  OnnxArray leave_network(Value& map) {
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

  // The node's result as a layer; nothing if the map leaves the network here.
  std::optional<Value> as_layer() {
    const std::string& op = node_->op;
    if (is_pointwise(op)) return pointwise();
    if (op == "Concat") return concatenation();
    Value& x = in(0);
    if (!x.is_map()) refuse("is not supported");
    if (op == "Identity" || op == "Dropout" || op == "CastLike" ||
        (op == "Cast" && std::ranges::count(Integers{1, 10, 11}, node_->integer("to", 1)) > 0))
      return x;
    if (op == "Transpose") return std::nullopt;
    if (op == "Reshape" || op == "Flatten" || op == "Squeeze" || op == "Unsqueeze") {
      // A row of values for each picture is still a map, as [connected] and [softmax] read it.
      Value flat = x;
      flat.array.sides = reshaped_sides(*node_, x.array.sides, constants());
      const Integers& sides = flat.array.sides;
      const bool is_row = sides.size() > 1 && sides[0] == shape(x).n &&
                          std::count(sides.begin() + 1, sides.end(), shape(x).per_sample()) > 0;
      return is_row ? std::optional(flat) : std::nullopt;
    }
    if (op == "Slice") return slice();
    if (op == "BatchNormalization") return batch_norm();
    if (op == "Softmax") {
      const Integers& sides = x.array.sides;
      if (sides[axis_among(node_->integer("axis", file_.opset < 13 ? 1 : -1), sides.size())] != shape(x).per_sample())
        refuse();
      return add({.name = "softmax", .inputs = {layer_of(x)}}, &x);
    }
    if (!is_windowed(op)) refuse("is not supported");
    const std::vector<int> corners = op == "Conv" ? std::exchange(x.corners, {}) : std::vector<int>();
    const int source = layer_of(x);
    x.corners = corners;
    Value map = map_of(source);
    for (Section& layer :
         windowed_layers(*node_, constants(), {.shape = shape(x), .sides = x.array.sides, .corners = corners})) {
      layer.inputs = {map.layer};
      map = add(std::move(layer));
    }
    if (op == "Gemm" || op == "MatMul" || (op == "ReduceMean" && node_->integer("keepdims", 1) == 0))
      map.array.sides.resize(2);
    return map;
  }

  Value pointwise() {
    Value& x = **std::ranges::find_if(in_, [](const Value* own) { return own != nullptr && own->is_map(); });
    // A function of one map alone, however many nodes it takes, is known by where it sends a few points.
    const auto extends_curve = [&](const Value* own) {
      if (own == nullptr || !own->is_map()) return own == nullptr || own->array.values.size() == 1;
      return own->layer == x.layer && own->corners.empty() && own->array.sides == x.array.sides;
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
      return {.layer = x.layer, .array = x.array, .curve = evaluate(*node_, arrays, file_.opset)[0].values};
    }
    if (in_.size() != 2) refuse();
    return in(0).is_map() && in(1).is_map() ? of_two_maps() : with_channel_constants(x, &x == in_[0] ? in(1) : in(0));
  }

  Value of_two_maps() {
    const int a = layer_of(in(0)), b = layer_of(in(1));
    if (in(0).array.sides == in(1).array.sides && shape(in(0)) == shape(in(1)) &&
        (node_->op == "Add" || node_->op == "Mul"))
      return add({.name = node_->op == "Add" ? "shortcut" : "sam",
                  .keys = {{"activation", "linear"}},
                  .inputs = {std::max(a, b), std::min(a, b)}},
                 &in(0));
    for (const int gate : {0, 1}) {  // squeeze and excitation
      const Value& scaled = in(1 - gate);
      if (node_->op == "Mul" && scaled.array.sides.size() == 4 &&
          in(gate).array.sides == Integers{shape(scaled).n, shape(scaled).c, 1, 1})
        return add(
            {.name = "scale_channels", .keys = {{"activation", "linear"}}, .inputs = {in(gate).layer, scaled.layer}});
    }
    refuse();
  }

  // x + k, x - k, x * k or x / k, with a number for each channel.
  Value with_channel_constants(Value& x, const Value& constant) {
    const size_t channels = shape(x).c, rank = x.array.sides.size(), own_rank = constant.array.sides.size();
    const std::string& op = node_->op;
    const bool adds = op == "Add" || op == "Sub", commutes = op == "Add" || op == "Mul";
    if (constant.array.values.size() != channels || own_rank + 1 < rank || own_rank > rank ||
        constant.array.sides[own_rank + 1 - rank] != x.array.sides[1] || x.array.sides[1] != shape(x).c ||
        (!commutes && (&x != in_[0] || (op != "Sub" && op != "Div"))))
      refuse();
    std::vector<float> numbers = constant.array.values;
    for (float& number : numbers) {
      if (!commutes) number = adds ? -number : 1 / number;
    }
    return adds ? affine(x, std::vector<float>(channels, 1), numbers)
                : affine(x, numbers, std::vector<float>(channels));
  }

  Value batch_norm() {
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

  std::optional<Value> concatenation() {
    const Integers& sides = in(0).array.sides;
    if (sides.size() != 4) return std::nullopt;
    if (axis_among(node_->integer("axis", 0), 4) != 1) refuse();
    if (Value blocks = in(0); !blocks.corners.empty()) {
      for (size_t i = 1; i < in_.size(); ++i) {
        if (in(i).layer != blocks.layer || in(i).corners.size() != 1 || in(i).array.sides != sides) refuse();
        blocks.corners.push_back(in(i).corners[0]);
      }
      blocks.array.sides[1] *= std::ssize(in_);
      return blocks;
    }
    Section route{.name = "route"};
    for (size_t i = 0; i < in_.size(); ++i) {
      route.inputs.push_back(layer_of(in(i)));
      if (in(i).array.sides != Integers{sides[0], shape(in(i)).c, sides[2], sides[3]}) refuse();
    }
    return add(std::move(route));
  }

  // [route] takes one of several equal parts.
  Value channels(Value& x, std::int64_t first, std::int64_t count) {
    const int layer = layer_of(x);
    const int all = shape(x).c;
    if (count < 1 || all % count != 0 || first % count != 0) refuse("cuts channels into parts that are not equal");
    return add({.name = "route", .keys = {{"groups", all / count}, {"group_id", first / count}}, .inputs = {layer}});
  }

  std::vector<Value> split() {
    if (!in(0).is_map() || in(0).array.sides.size() != 4 || axis_among(node_->integer("axis", 0), 4) != 1) refuse();
    std::vector<Value> parts;
    for (std::int64_t first = 0; const std::int64_t length : split_lengths(*node_, shape(in(0)).c, constants()))
      parts.push_back(channels(in(0), std::exchange(first, first + length), length));
    return parts;
  }

  Value slice() {
    if (in(0).corners.empty()) layer_of(in(0));
    Value x = in(0);
    const std::vector<SliceRange> ranges = slice_ranges(*node_, x.array.sides, constants());
    const Shape whole = shape(x);
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
      const auto [first, count, step] = ranges[axis];
      if (count == x.array.sides[axis] && step == 1) continue;
      if (ranges.size() == 4 && axis == 1 && step == 1) {
        x = channels(x, first, count);
        continue;
      }
      if (ranges.size() != 4 || axis < 2 || step != 2 || 2 * count != (axis == 2 ? whole.h : whole.w) ||
          x.corners.size() > 1)
        refuse();
      x.corners = {(x.corners.empty() ? 0 : x.corners[0]) + static_cast<int>(axis == 2 ? 2 * first : first)};
      x.array.sides[axis] = count;
    }
    return x;
  }

  const OnnxFile& file_;
  ImportedLayers result_;
  std::map<std::string, Value> values_;
  size_t evaluated_ = 0, weights_ = 0, stored_weights_ = 0;
  const OnnxNode* node_ = nullptr;  // the one under way
  std::vector<Value*> in_;          // and its inputs
};

}  // namespace

ImportedLayers import_layers(const OnnxFile& file, Shape input) { return Importer(file, input).run(); }

}  // namespace dusknet
