// The nodes that only move values: reshapes, transposes, slices and joins.

#include <algorithm>
#include <utility>

#include "tools/onnx/importer.h"

namespace dusknet {

int Importer::layer_of(GraphValue& map) {
  constexpr size_t kMostParts = 64;
  activated_layer(map);
  if (!map.arrangement) return map.layer;
  std::vector<std::int64_t> wanted;
  try {
    wanted = map.arrangement->channels(map.array.sides, shape(map));
  } catch (const Error& error) {
    refuse(map, error.what());
  }
  GraphValue whole = map_of(map.layer);
  Section route{.name = "route"};
  for (size_t first = 0, end = 1; first < wanted.size(); first = end++) {
    while (end < wanted.size() && wanted[end] == wanted[end - 1] + 1) ++end;
    if (route.inputs.size() == kMostParts) refuse(map, "shuffles channels, as no layer does");
    route.inputs.push_back(channels(whole, wanted[first], static_cast<std::int64_t>(end - first)).layer);
  }
  map = route.inputs.size() == 1 ? map_of(route.inputs[0]) : add(std::move(route));
  return map.layer;
}

Arrangement Importer::arrangement_of(const GraphValue& map) const {
  return map.arrangement.value_or(Arrangement::channels_first(shape(map)));
}

bool Importer::has_channels_along(size_t axis, const GraphValue& map) const {
  return arrangement_of(map).has_channels_along(axis, map.array.sides, shape(map));
}

GraphValue Importer::rearranged(GraphValue map, const Arrangement& arrangement, const Integers& sides) const {
  const bool is_row = sides.size() > 1 && sides[0] == shape(map).n &&
                      std::count(sides.begin() + 1, sides.end(), shape(map).per_sample()) > 0;
  const bool is_ordinary =
      arrangement == Arrangement::channels_first(shape(map)) && (is_row || sides == map_of(map.layer).array.sides);
  map.array.sides = sides;
  map.arrangement = is_ordinary ? std::nullopt : std::optional(arrangement);
  return map;
}

std::optional<GraphValue> Importer::moved() {
  GraphValue& x = in(0);
  const bool in_body = structure_.body.contains(node_->outputs[0]);
  if (!in_body && (node_->op == "Gather" || (node_->op == "Transpose" && shape(x).pixels() > shape(x).n)))
    return std::nullopt;
  if (!x.arrangement && in_body) activated_layer(x);
  if (!x.corners.empty()) refuse();
  Arrangement arrangement = arrangement_of(x);
  Integers sides = x.array.sides;
  if (node_->op == "Transpose") {
    const Integers order = node_->integers("perm");
    arrangement = arrangement.transposed(sides, order);
    for (size_t axis = 0; axis < sides.size(); ++axis) sides[axis] = x.array.sides[order[axis]];
  } else if (node_->op == "Gather") {
    // Of places that follow each other: one of several parts, or all of them in a new shape.
    const size_t axis = axis_among(node_->integer("axis", 0), sides.size());
    const Integers places = integers_from(*node_, constants(), 1, "");
    if (places.empty() || std::ranges::adjacent_find(places, [](auto a, auto b) { return b != a + 1; }) != places.end())
      refuse();
    arrangement = arrangement.sliced(sides, axis, {.first = places[0], .count = std::ssize(places), .step = 1});
    sides.insert(sides.erase(sides.begin() + static_cast<ptrdiff_t>(axis)), in(1).array.sides.begin(),
                 in(1).array.sides.end());
  } else {
    sides = reshaped_sides(*node_, sides, constants());
  }
  GraphValue result = rearranged(x, arrangement, sides);
  return in_body || !result.arrangement ? std::optional(result) : std::nullopt;
}

GraphValue Importer::part_of(GraphValue& x, size_t axis, SliceRange range) {
  if (!x.arrangement) activated_layer(x);
  Integers sides = x.array.sides;
  sides[axis] = range.count;
  return rearranged(x, arrangement_of(x).sliced(x.array.sides, axis, range), sides);
}

GraphValue Importer::product_in_each_cell() {
  GraphValue& x = in(0);
  const int source = activated_layer(x), channels = shape(x).c;
  if (arrangement_of(x) != Arrangement::channels_last(shape(x)) || x.array.sides.back() != channels) refuse();
  Section layer = windowed_layers(*node_, constants(),
                                  {.shape = {.n = 1, .c = channels, .h = 1, .w = 1}, .sides = {1, channels}})[0];
  const GraphValue map =
      add({.name = "convolutional",
           .keys = {{"filters", layer.tensors["bias"].size()}, {"size", 1}, {"activation", "linear"}},
           .inputs = {source},
           .tensors = layer.tensors});
  Integers sides = x.array.sides;
  sides.back() = shape(map).c;
  return rearranged(map, Arrangement::channels_last(shape(map)), sides);
}

std::optional<GraphValue> Importer::concatenation() {
  const Integers& sides = in(0).array.sides;
  if (sides.size() != 4) return std::nullopt;
  if (axis_among(node_->integer("axis", 0), 4) != 1) refuse();
  if (GraphValue blocks = in(0); !blocks.corners.empty()) {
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

GraphValue Importer::channels(GraphValue& x, std::int64_t first, std::int64_t count) {
  const int layer = layer_of(x);
  const int all = shape(x).c;
  if (count < 1 || all % count != 0 || first % count != 0) refuse("cuts channels into parts that are not equal");
  return add({.name = "route", .keys = {{"groups", all / count}, {"group_id", first / count}}, .inputs = {layer}});
}

std::vector<GraphValue> Importer::split() {
  if (!in(0).is_map()) refuse();
  const size_t axis = axis_among(node_->integer("axis", 0), in(0).array.sides.size());
  const bool of_channels =
      !in(0).arrangement && in(0).array.sides.size() == 4 && axis == 1 && in(0).array.sides[1] == shape(in(0)).c;
  std::vector<GraphValue> parts;
  for (std::int64_t first = 0;
       const std::int64_t length : split_lengths(*node_, in(0).array.sides[axis], constants())) {
    parts.push_back(of_channels ? channels(in(0), first, length)
                                : part_of(in(0), axis, {.first = first, .count = length, .step = 1}));
    first += length;
  }
  return parts;
}

GraphValue Importer::slice() {
  if (in(0).corners.empty() && !in(0).arrangement) layer_of(in(0));
  GraphValue x = in(0);
  const std::vector<SliceRange> ranges = slice_ranges(*node_, x.array.sides, constants());
  const Shape whole = shape(x);
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    const auto [first, count, step] = ranges[axis];
    if (count == x.array.sides[axis] && step == 1) continue;
    if (x.arrangement) {
      x = part_of(x, axis, ranges[axis]);
      continue;
    }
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

}  // namespace dusknet
