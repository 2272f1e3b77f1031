#include "tools/onnx/operators.h"

#include <numeric>
#include <optional>

namespace dusknet {
namespace {

// Each is [batch][cell][anchor][its entries].
struct Parts {
  OnnxValue offsets, raw_sizes, objectness, classes;
  std::optional<OnnxValue> uncertainties;
};

Parts split_entries(const Head& head, const OnnxValue& x, Shape grid) {
  const OnnxValue slots =
      x.transposed({0, 2, 3, 1}).reshaped({kAnyBatch, grid.pixels(), head.slots_per_cell, head.entries()});
  const auto squashed = [&](const OnnxValue& raw) { return head.new_coords ? raw : raw.then("Sigmoid"); };
  // Two of the box's four numbers, from `first` on; or with `unsure`, those two's uncertainties.
  const auto pair = [&](int first, int unsure = 0) {
    if (!head.gaussian) return slots.sliced(3, first, first + 2);
    const int at = 2 * first + unsure;
    return joined({slots.sliced(3, at, at + 1), slots.sliced(3, at + 2, at + 3)}, 3);
  };
  const OnnxValue classes = slots.sliced(3, head.first_class(), head.entries());
  return {squashed(pair(0)) * head.scale_x_y + (1 - head.scale_x_y) / 2, pair(2),
          squashed(slots.sliced(3, head.objectness_entry(), head.first_class())),
          head.softmax  ? classes.then("Softmax", {}, {{"axis", 3}})
          : head.region ? classes
                        : squashed(classes),
          head.gaussian ? std::optional(squashed(joined({pair(0, 1), pair(2, 1)}, 3))) : std::nullopt};
}

// Each cell's column and row, as [cell][1][2].
OnnxValue cell_corners(OnnxGraph& graph, Shape grid) {
  std::vector<float> corners;
  for (int cell = 0; cell < grid.pixels(); ++cell) {
    const Cell at = grid.flat_cell(0, cell);
    corners.insert(corners.end(), {static_cast<float>(at.x), static_cast<float>(at.y)});
  }
  return graph.constant({grid.pixels(), 1, 2}, corners);
}

DecodedHead decode_anchor_free(const Head& head, const OnnxValue& x, Shape grid) {
  OnnxGraph& graph = *x.graph;
  const OnnxValue slots = x.transposed({0, 2, 3, 1}).reshaped({kAnyBatch, grid.pixels(), 1, head.entries()});
  OnnxValue offsets = slots.sliced(3, 0, 2), sides = slots.sliced(3, 2, 4);
  if (head.bins == 0) {
    sides = sides.then("Exp");
  } else if (head.bins == 1) {
    const OnnxValue before = offsets;
    offsets = (sides - before) * 0.5F + 0.5F;
    sides = sides + before;
  } else {
    std::vector<float> bins(head.bins);
    std::iota(bins.begin(), bins.end(), 0.0F);
    const OnnxValue shares = slots.sliced(3, 0, head.objectness_entry())
                                 .reshaped({kAnyBatch, grid.pixels(), 4, head.bins})
                                 .then("Softmax", {}, {{"axis", 3}});
    const OnnxValue means =
        shares.transposed({0, 3, 1, 2})
            .then("Conv", {graph.constant({1, head.bins, 1, 1}, bins)}, {{"kernel_shape", Integers{1, 1}}})
            .reshaped({kAnyBatch, grid.pixels(), 1, 4});
    offsets = (means.sliced(3, 2, 4) - means.sliced(3, 0, 2)) * 0.5F + 0.5F;
    sides = means.sliced(3, 2, 4) + means.sliced(3, 0, 2);
  }
  const OnnxValue cell_size =
      graph.constant({2}, std::array{1 / static_cast<float>(grid.w), 1 / static_cast<float>(grid.h)});
  OnnxValue scores = slots.sliced(3, head.first_class(), head.entries()).then("Sigmoid");
  if (head.has_objectness)
    scores = scores * slots.sliced(3, head.objectness_entry(), head.first_class()).then("Sigmoid");
  return {.boxes = joined({(offsets + cell_corners(graph, grid)) * cell_size, sides * cell_size}, 3)
                       .reshaped({kAnyBatch, grid.pixels(), 4}),
          .scores = scores.reshaped({kAnyBatch, grid.pixels(), head.classes})};
}

}  // namespace

OnnxValue head_output(const Head& head, const OnnxValue& x, Shape grid) {
  if (head.anchor_free)
    return joined(
        {x.sliced(1, 0, head.objectness_entry()), x.sliced(1, head.objectness_entry(), grid.c).then("Sigmoid")}, 1);
  const Parts parts = split_entries(head, x, grid);
  if (!head.region) {
    OnnxValue box = joined({parts.offsets, parts.raw_sizes}, 3);
    if (parts.uncertainties) {
      const auto column = [&](const OnnxValue& four) {
        return four.reshaped({kAnyBatch, grid.pixels(), std::int64_t{4} * head.slots_per_cell, 1});
      };
      box = joined({column(box), column(*parts.uncertainties)}, 3)
                .reshaped({kAnyBatch, grid.pixels(), head.slots_per_cell, 8});
    }
    return joined({box, parts.objectness, parts.classes}, 3)
        .reshaped({kAnyBatch, grid.h, grid.w, grid.c})
        .transposed({0, 3, 1, 2});
  }
  const OnnxValue raw =
      x.transposed({0, 2, 3, 1}).reshaped({kAnyBatch, grid.pixels(), head.slots_per_cell, head.entries()});
  return joined({raw.sliced(3, 0, kObjectness), parts.objectness, parts.classes}, 3).reshaped(onnx_sides(grid));
}

DecodedHead decode_head(const HeadLayer& layer, const OnnxValue& x, Shape network_input, Shape grid) {
  const Head head = std::get<Head>(layer.options());
  if (head.anchor_free) return decode_anchor_free(head, x, grid);
  OnnxGraph& graph = *x.graph;
  auto [offsets, raw_sizes, objectness, probabilities, uncertainties] = split_entries(head, x, grid);
  std::vector<float> sizes;
  for (const Box& anchor : layer.anchors(network_input, grid)) sizes.insert(sizes.end(), {anchor.width, anchor.height});
  sizes.resize(size_t{2} * head.slots_per_cell);
  const std::array cell_size{1 / static_cast<float>(grid.w), 1 / static_cast<float>(grid.h)};

  OnnxValue centres = (offsets + cell_corners(graph, grid)) * graph.constant({2}, cell_size);
  const OnnxValue growth = head.new_coords ? raw_sizes * raw_sizes * 4 : raw_sizes.then("Exp");
  if (head.least_objectness > 0)
    objectness = objectness.then("ThresholdedRelu", {}, {{"alpha", head.least_objectness}});
  if (uncertainties) {
    const OnnxValue halves = uncertainties->sliced(3, 0, 2) + uncertainties->sliced(3, 2, 4);
    objectness = objectness * ((halves.sliced(3, 0, 1) + halves.sliced(3, 1, 2)) * -0.25F + 1);
  }
  const OnnxValue sides = growth * graph.constant({head.slots_per_cell, 2}, sizes);
  if (head.corner != 0) centres = centres + sides * -head.corner;
  const int slots = grid.pixels() * head.slots_per_cell;
  return {joined({centres, sides}, 3).reshaped({kAnyBatch, slots, 4}),
          (objectness * probabilities).reshaped({kAnyBatch, slots, head.classes})};
}

}  // namespace dusknet
