#include "tools/onnx/evaluate.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "engine/core/error.h"
#include "engine/kernels/portable/activation.h"

namespace dusknet {
namespace {

void require(bool holds) {
  if (!holds) fail(ErrorKind::weights, {}, "has inputs that do not fit it");
}

const OnnxArray& input(const OnnxInputs& inputs, size_t index) {
  require(index < inputs.size() && inputs[index] != nullptr);
  return *inputs[index];
}

float scalar(const OnnxInputs& inputs, size_t index) {
  require(input(inputs, index).values.size() == 1);
  return inputs[index]->values[0];
}

size_t product(const Integers& sides, size_t first, size_t end) {
  return OnnxArray::count({sides.begin() + static_cast<ptrdiff_t>(first), sides.begin() + static_cast<ptrdiff_t>(end)});
}

Integers strides_of(const Integers& sides) {
  Integers strides(sides.size());
  for (size_t axis = 0; axis < sides.size(); ++axis)
    strides[axis] = static_cast<std::int64_t>(product(sides, axis + 1, sides.size()));
  return strides;
}

// result[i, j, ...] = from[first + i * strides[0] + j * strides[1] + ...]. Transposing, slicing and broadcasting are
// all this.
OnnxArray strided(const OnnxArray& from, const Integers& sides, const Integers& strides, std::int64_t first = 0) {
  OnnxArray result{.sides = sides, .values = std::vector<float>(OnnxArray::count(sides)), .whole = from.whole};
  Integers at(sides.size());
  for (float& value : result.values) {
    value = from.values[first];
    for (size_t axis = sides.size(); axis-- > 0;) {
      first += strides[axis];
      if (++at[axis] < sides[axis]) break;
      first -= strides[axis] * std::exchange(at[axis], 0);
    }
  }
  return result;
}

Integers broadcast_sides(Integers a, Integers b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t axis = 0; axis < a.size(); ++axis) {
    require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1);
    if (a[axis] == 1) a[axis] = b[axis];
  }
  return a;
}

OnnxArray broadcast(const OnnxArray& from, const Integers& sides) {
  Integers strides = strides_of(from.sides);
  for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= from.sides[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), sides.size() - strides.size(), 0);
  return strided(from, sides, strides);
}

// A function of up to three inputs' values. An input that is left out is NaN.
using Pointwise = float (*)(const OnnxNode& node, float a, float b, float c);

const std::map<std::string, Pointwise>& pointwise_operators() {
  using Node = const OnnxNode&;
  static const std::map<std::string, Pointwise> operators{
      {"Add", [](Node, float a, float b, float) { return a + b; }},
      {"Sub", [](Node, float a, float b, float) { return a - b; }},
      {"Mul", [](Node, float a, float b, float) { return a * b; }},
      {"Div", [](Node, float a, float b, float) { return a / b; }},
      {"Mod", [](Node, float a, float b, float) { return a - b * std::floor(a / b); }},
      {"Equal", [](Node, float a, float b, float) { return a == b ? 1.0F : 0.0F; }},
      {"Where", [](Node, float a, float b, float c) { return a != 0 ? b : c; }},
      {"Max", [](Node, float a, float b, float c) { return std::fmax(a, std::fmax(b, c)); }},
      {"Min", [](Node, float a, float b, float c) { return std::fmin(a, std::fmin(b, c)); }},
      {"Clip", [](Node, float a, float b, float c) { return std::fmin(std::fmax(a, b), c); }},
      {"Neg", [](Node, float a, float, float) { return -a; }},
      {"Floor", [](Node, float a, float, float) { return std::floor(a); }},
      {"Ceil", [](Node, float a, float, float) { return std::ceil(a); }},
      {"Exp", [](Node, float a, float, float) { return std::exp(a); }},
      {"Sqrt", [](Node, float a, float, float) { return std::sqrt(a); }},
      {"Pow", [](Node, float a, float b, float) { return std::pow(a, b); }},
      {"Erf", [](Node, float a, float, float) { return std::erf(a); }},
      {"Reciprocal", [](Node, float a, float, float) { return 1 / a; }},
      {"Gelu",
       [](Node node, float a, float, float) {
         return activate(node.word("approximate", "") == "tanh" ? Activation::gelu : Activation::exact_gelu, a);
       }},
      {"Tanh", [](Node, float a, float, float) { return std::tanh(a); }},
      {"Sigmoid", [](Node, float a, float, float) { return logistic(a); }},
      {"Softplus", [](Node, float a, float, float) { return softplus(a); }},
      {"Relu", [](Node, float a, float, float) { return std::fmax(a, 0.0F); }},
      {"Mish", [](Node, float a, float, float) { return activate(Activation::mish, a); }},
      {"HardSwish", [](Node, float a, float, float) { return activate(Activation::hard_swish, a); }},
      {"Swish", [](Node node, float a, float, float) { return a * logistic(node.real("alpha", 1) * a); }},
      {"LeakyRelu", [](Node node, float a, float, float) { return a > 0 ? a : node.real("alpha", 0.01F) * a; }},
      {"Elu", [](Node node, float a, float, float) { return a > 0 ? a : node.real("alpha", 1) * std::expm1(a); }},
      {"HardSigmoid", [](Node node, float a, float, float) {
         return clamped(node.real("alpha", 0.2F) * a + node.real("beta", 0.5F), 0.0F, 1.0F);
       }}};
  return operators;
}

OnnxArray pointwise(const OnnxNode& node, const OnnxInputs& inputs) {
  require(inputs.size() <= 3);
  Integers sides = input(inputs, 0).sides;
  for (const OnnxArray* other : inputs) sides = other != nullptr ? broadcast_sides(sides, other->sides) : sides;
  std::array<OnnxArray, 3> wide;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) wide[i] = inputs[i]->sides == sides ? *inputs[i] : broadcast(*inputs[i], sides);
  }
  const Pointwise function = pointwise_operators().at(node.op);
  const bool whole = wide[node.op == "Where" ? 1 : 0].whole;
  for (size_t i = 0; i < wide[0].values.size(); ++i) {
    const auto value = [&](size_t which) { return wide[which].values.empty() ? NAN : wide[which].values[i]; };
    const float result = function(node, value(0), value(1), value(2));
    wide[0].values[i] = whole ? std::trunc(result) : result;
  }
  return {.sides = sides, .values = std::move(wide[0].values), .whole = whole};
}

OnnxArray sliced(const OnnxArray& x, const std::vector<SliceRange>& ranges) {
  Integers sides, strides = strides_of(x.sides);
  std::int64_t first = 0;
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    sides.push_back(ranges[axis].count);
    first += ranges[axis].first * strides[axis];
    strides[axis] *= ranges[axis].step;
  }
  return strided(x, sides, strides, first);
}

OnnxArray part(const OnnxArray& x, size_t axis, std::int64_t first, std::int64_t count) {
  require(first >= 0 && count >= 0 && first + count <= x.sides[axis]);
  std::vector<SliceRange> ranges;
  for (const std::int64_t side : x.sides) ranges.push_back({.first = 0, .count = side, .step = 1});
  ranges[axis] = {.first = first, .count = count, .step = 1};
  return sliced(x, ranges);
}

OnnxArray concatenated(const OnnxInputs& parts, size_t axis) {
  OnnxArray result{.sides = input(parts, 0).sides, .whole = parts[0]->whole};
  result.sides[axis] = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    Integers sides = input(parts, i).sides;
    require(sides.size() == result.sides.size());
    sides[axis] = result.sides[axis] += sides[axis];
    require(sides == result.sides);
  }
  result.values.reserve(OnnxArray::count(result.sides));
  for (size_t outer = 0, count = product(result.sides, 0, axis); outer < count; ++outer) {
    for (const OnnxArray* own : parts) {
      const size_t length = own->values.size() / count;
      std::copy_n(own->values.data() + outer * length, length, std::back_inserter(result.values));
    }
  }
  return result;
}

OnnxArray gathered(const OnnxArray& x, const OnnxArray& indices, size_t axis) {
  Integers sides = x.sides;
  sides.erase(sides.begin() + static_cast<ptrdiff_t>(axis));
  sides.insert(sides.begin() + static_cast<ptrdiff_t>(axis), indices.sides.begin(), indices.sides.end());
  require(OnnxArray::count(sides) > 0);
  std::vector<OnnxArray> parts;
  for (const std::int64_t index : indices.integers())
    parts.push_back(part(x, axis, index < 0 ? index + x.sides[axis] : index, 1));
  OnnxInputs all;
  for (const OnnxArray& own : parts) all.push_back(&own);
  return {.sides = sides, .values = concatenated(all, axis).values, .whole = x.whole};
}

OnnxArray transposed(const OnnxArray& x, Integers order) {
  for (size_t axis = x.sides.size(); order.size() < x.sides.size();) order.push_back(static_cast<std::int64_t>(--axis));
  Integers sides, strides, axes(x.sides.size());
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(order, axes));
  for (const std::int64_t axis : order) {
    sides.push_back(x.sides[axis]);
    strides.push_back(strides_of(x.sides)[axis]);
  }
  return strided(x, sides, strides);
}

// Over the axes [first, end).
OnnxArray softmax(OnnxArray x, size_t first, size_t end) {
  const size_t length = product(x.sides, first, end), step = product(x.sides, end, x.sides.size());
  for (size_t group = 0; group * length < x.values.size(); ++group) {
    float *values = &x.values[group / step * step * length + group % step], sum = 0;
    for (size_t i = 0; i < length; ++i) sum += values[i * step] = std::exp(values[i * step]);
    for (size_t i = 0; i < length; ++i) values[i * step] /= sum;
  }
  return x;
}

// The one convolution that comes after a reshape: a weighted sum of the channels, which takes a distribution's mean.
OnnxArray weighted_channels(const OnnxArray& x, const OnnxInputs& inputs) {
  const OnnxArray& weights = input(inputs, 1);
  if (x.sides.size() != 4 || weights.sides != Integers{1, x.sides[1], 1, 1} || inputs.size() > 2)
    fail(ErrorKind::weights, {}, "works on numbers that have been reshaped or transposed");
  OnnxArray result{.sides = {x.sides[0], 1, x.sides[2], x.sides[3]}};
  result.values.resize(OnnxArray::count(result.sides));
  const size_t cells = product(x.sides, 2, 4), channels = weights.values.size();
  for (size_t i = 0; i < x.values.size(); ++i)
    result.values[i / cells / channels * cells + i % cells] += weights.values[i / cells % channels] * x.values[i];
  return result;
}

OnnxArray range(const OnnxInputs& inputs) {
  const float first = scalar(inputs, 0), step = scalar(inputs, 2);
  OnnxArray result{.sides = OnnxArray{.values = {std::ceil((scalar(inputs, 1) - first) / step)}}.integers(),
                   .whole = inputs[0]->whole};
  result.values.resize(OnnxArray::count(result.sides));
  for (size_t i = 0; i < result.values.size(); ++i) result.values[i] = first + step * static_cast<float>(i);
  return result;
}

OnnxArray cast(OnnxArray x, bool whole) {
  for (float& value : x.values) value = whole ? std::trunc(value) : value;
  x.whole = whole;
  return x;
}

OnnxArray evaluate_one(const OnnxNode& node, const OnnxInputs& inputs, std::int64_t opset) {
  const std::string& op = node.op;
  if (is_pointwise(op)) return pointwise(node, inputs);
  if (op == "Range") return range(inputs);
  const OnnxArray none, &x = !inputs.empty() && inputs[0] != nullptr ? *inputs[0] : none;
  const size_t rank = x.sides.size();
  require(x.values.size() == OnnxArray::count(x.sides));
  if (op == "Identity") return x;
  if (op == "Cast")
    return cast(x, std::ranges::count(Integers{1, 10, 11}, node.integer("to", 1)) == 0);  // the floats' types
  if (op == "CastLike") return cast(x, input(inputs, 1).whole);
  if (op == "Reshape" || op == "Flatten" || op == "Squeeze" || op == "Unsqueeze")
    return {.sides = reshaped_sides(node, x.sides, inputs), .values = x.values, .whole = x.whole};
  if (op == "Transpose") return transposed(x, node.integers("perm"));
  if (op == "Slice") return sliced(x, slice_ranges(node, x.sides, inputs));
  if (op == "Concat") return concatenated(inputs, axis_among(node.integer("axis", 0), rank));
  if (op == "Gather") return gathered(x, input(inputs, 1), axis_among(node.integer("axis", 0), rank));
  if (op == "Expand") return broadcast(x, broadcast_sides(x.sides, input(inputs, 1).integers()));
  if (op == "ConstantOfShape")
    return broadcast(
        {.values = {node.real("value", 0)}, .whole = node.numbers.contains("value") && node.numbers.at("value").whole},
        x.integers());
  if (op == "Conv") return weighted_channels(x, inputs);
  if (op == "Softmax") {  // which took all the axes from that one on, until opset 13
    const size_t axis = axis_among(node.integer("axis", opset < 13 ? 1 : -1), rank);
    return softmax(x, axis, opset < 13 ? rank : axis + 1);
  }
  fail(ErrorKind::weights, {}, "is not supported");
}

}  // namespace

bool is_pointwise(const std::string& op) { return pointwise_operators().contains(op); }

std::vector<OnnxArray> evaluate(const OnnxNode& node, const OnnxInputs& inputs, std::int64_t opset) {
  std::vector<OnnxArray> results;
  if (node.op != "Split") {
    results.push_back(evaluate_one(node, inputs, opset));
    return results;
  }
  const OnnxArray& x = input(inputs, 0);
  const size_t axis = axis_among(node.integer("axis", 0), x.sides.size());
  for (std::int64_t first = 0; const std::int64_t length : split_lengths(node, x.sides[axis], inputs))
    results.push_back(part(x, axis, std::exchange(first, first + length), length));
  return results;
}

Integers integers_from(const OnnxNode& node, const OnnxInputs& inputs, size_t index, const std::string& attribute) {
  return index < inputs.size() && inputs[index] != nullptr ? inputs[index]->integers() : node.integers(attribute);
}

size_t axis_among(std::int64_t axis, size_t rank) {
  if (axis < 0) axis += static_cast<std::int64_t>(rank);
  require(axis >= 0 && static_cast<size_t>(axis) < rank);
  return axis;
}

Integers reshaped_sides(const OnnxNode& node, const Integers& sides, const OnnxInputs& inputs) {
  Integers result = integers_from(node, inputs, 1, "axes");
  if (node.op == "Flatten") {
    const size_t axis = axis_among(node.integer("axis", 1), sides.size());
    result = {static_cast<std::int64_t>(product(sides, 0, axis)), -1};
  } else if (node.op == "Reshape") {
    for (size_t axis = 0; axis < std::min(result.size(), sides.size()); ++axis)
      result[axis] = result[axis] == 0 ? sides[axis] : result[axis];
  } else if (node.op == "Squeeze") {
    const Integers axes = std::exchange(result, sides);
    for (const std::int64_t axis : axes) result[axis_among(axis, sides.size())] = -1;
    std::erase(result, axes.empty() ? 1 : -1);
  } else {
    const Integers axes = std::exchange(result, Integers(sides.size() + result.size(), -1));
    for (const std::int64_t axis : axes) result[axis_among(axis, result.size())] = 1;
    for (const std::int64_t side : sides) *std::ranges::find(result, -1) = side;
  }
  if (const auto free = std::ranges::find(result, -1); free != result.end()) {
    *free = 1;
    *free = static_cast<std::int64_t>(OnnxArray::count(sides) / std::max<size_t>(OnnxArray::count(result), 1));
  }
  require(OnnxArray::count(result) == OnnxArray::count(sides));
  return result;
}

std::vector<SliceRange> slice_ranges(const OnnxNode& node, const Integers& sides, const OnnxInputs& inputs) {
  const Integers starts = integers_from(node, inputs, 1, "starts"), ends = integers_from(node, inputs, 2, "ends"),
                 axes = integers_from(node, inputs, 3, "axes"), steps = integers_from(node, inputs, 4, "");
  require(ends.size() == starts.size());
  std::vector<SliceRange> ranges;
  for (const std::int64_t side : sides) ranges.push_back({.first = 0, .count = side, .step = 1});
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = axis_among(i < axes.size() ? axes[i] : static_cast<std::int64_t>(i), sides.size());
    const std::int64_t side = sides[axis], step = i < steps.size() ? steps[i] : 1, back = step < 0 ? 1 : 0;
    require(step != 0);
    const auto place = [&](std::int64_t given) {
      return clamped(given < 0 ? given + side : given, -back, side - back);
    };
    const std::int64_t first = place(starts[i]), length = (place(ends[i]) - first) * (step < 0 ? -1 : 1);
    ranges[axis] = {
        .first = first, .count = divide_up(std::max<std::int64_t>(length, 0), std::abs(step)), .step = step};
  }
  return ranges;
}

Integers split_lengths(const OnnxNode& node, std::int64_t length, const OnnxInputs& inputs) {
  Integers lengths = integers_from(node, inputs, 1, "split");
  const auto parts = std::ssize(node.outputs);
  for (std::int64_t left = length; std::ssize(lengths) < parts; left -= lengths.back())
    lengths.push_back(std::min(divide_up(length, parts), left));
  require(std::ssize(lengths) == parts && std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0}) == length);
  return lengths;
}

}  // namespace dusknet
