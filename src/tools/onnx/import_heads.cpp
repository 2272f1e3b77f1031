#include "tools/onnx/import_layers.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/core/error.h"
#include "engine/kernels/portable/head.h"

namespace dusknet {
namespace {

// The ways in which a graph gives its slots, for the first picture of its batch:
//   rows      [batch, slot, box + objectness + classes]    YOLOX. The box is raw, or in pixels.
//   columns   [batch, box + classes, slot]                 Ultralytics. The box is in pixels.
//   corners   the same                                     Ultralytics, before a selection: two corners of the box.
//   apart     [batch, slot, box], [batch, slot, classes]   Ours. The box is in fractions.
class Outputs {
 public:
  enum class Form { raw_rows, rows, columns, corners, apart };

  Outputs(const std::vector<OnnxArray>& arrays, Form form, Shape input) : arrays_(arrays), form_(form), input_(input) {}

  // Neither is positive if the arrays cannot be of this form.
  std::int64_t slots() const { return fits() ? arrays_[0].sides[in_columns() ? 2 : 1] : 0; }
  int classes() const {
    if (!fits()) return 0;
    if (form_ == Form::apart) return static_cast<int>(arrays_[1].sides[2]);
    return static_cast<int>(in_columns() ? arrays_[0].sides[1] - 4 : arrays_[0].sides[2] - kFirstClass);
  }
  float at(size_t slot, size_t entry, size_t array = 0) const {
    const size_t length = arrays_[array].sides[2];
    return arrays_[array].values[in_columns() ? entry * length + slot : slot * length + entry];
  }

  // Whether they hold the head's results, from slot `first` on.
  bool agree(const Head& head, size_t first) const {
    const auto near = [](float found, float expected) {
      return std::abs(found - expected) <= 2e-3F * (std::abs(expected) + 0.01F);
    };
    const size_t count = head.slots() / head.x.n;
    if (static_cast<std::int64_t>(first + count) > slots()) return false;
    const auto across = static_cast<float>(form_ == Form::apart ? 1 : input_.w),
               down = static_cast<float>(form_ == Form::apart ? 1 : input_.h);
    for (size_t i = 0; i < count; ++i) {
      const Slot slot = head.slot(i);
      const Box box = head.box(slot);
      const float objectness = head.objectness(slot), normalizer = head.normalizer(slot);
      const auto [left, right, top, bottom] = edges(box);
      const std::array sides = form_ == Form::corners ? std::array{left, top, right, bottom}
                                                      : std::array{box.x, box.y, box.width, box.height};
      for (size_t k = 0; k < 4; ++k) {
        if (form_ == Form::raw_rows ? !near(at(first + i, k), slot.raw[k])
                                    : !near(at(first + i, k) / (k % 2 == 0 ? across : down), sides[k]))
          return false;
      }
      for (int c = 0; c < head.classes; ++c) {
        if (!near(score(first + i, c), objectness * head.probability(slot, c, normalizer))) return false;
      }
    }
    return form_ != Form::raw_rows || (head.anchor_free && head.bins == 0);
  }

 private:
  bool in_columns() const { return form_ == Form::columns || form_ == Form::corners; }

  bool fits() const {
    const auto is_table = [&](const OnnxArray& array) { return array.sides.size() == 3 && !array.values.empty(); };
    if (arrays_.size() != (form_ == Form::apart ? 2 : 1) || !std::ranges::all_of(arrays_, is_table)) return false;
    return form_ != Form::apart || (arrays_[0].sides[2] == 4 && arrays_[0].sides[1] == arrays_[1].sides[1]);
  }
  float score(size_t slot, int c) const {
    if (form_ == Form::apart) return at(slot, c, 1);
    return in_columns() ? at(slot, 4 + c) : at(slot, kObjectness) * at(slot, kFirstClass + c);
  }

  const std::vector<OnnxArray>& arrays_;
  Form form_;
  Shape input_;
};

// Exits on one grid, joined. A graph may give all its boxes first, and then all its classes.
std::vector<Exit> by_grid(const std::vector<Exit>& exits) {
  std::vector<Exit> levels;
  for (const Exit& exit : exits) {
    const auto level = std::ranges::find_if(
        levels, [&](const Exit& other) { return other.shape.h == exit.shape.h && other.shape.w == exit.shape.w; });
    if (level == levels.end()) {
      levels.push_back(exit);
      continue;
    }
    std::vector<float> raw;
    for (size_t pixel = 0; pixel < static_cast<size_t>(exit.shape.pixels()); ++pixel) {
      for (const Exit* own : {static_cast<const Exit*>(&*level), &exit})
        std::copy_n(&own->raw[pixel * own->shape.c], own->shape.c, std::back_inserter(raw));
    }
    level->raw = std::move(raw);
    level->shape.c += exit.shape.c;
    level->parts.insert(level->parts.end(), exit.parts.begin(), exit.parts.end());
  }
  return levels;
}

// Each of these gives the head that has the outputs' values from slot `first` on, if there is one.
std::optional<Section> anchor_free_head(Exit exit, const Outputs& outputs, size_t first, Shape /*input*/) {
  const Box cell{.width = 1 / static_cast<float>(exit.shape.w), .height = 1 / static_cast<float>(exit.shape.h)};
  const int others = exit.shape.c - outputs.classes();
  Head head{.classes = outputs.classes(),
            .slots_per_cell = 1,
            .anchors = &cell,
            .x = dense_view(exit.shape, exit.raw.data()),
            .anchor_free = true,
            .has_objectness = others % 4 == 1,
            .bins = others >= 8 ? others / 4 : 0};
  if (head.entries() != exit.shape.c) return std::nullopt;
  if (others == 4 && !outputs.agree(head, first)) head.bins = 1;  // the distances themselves, as in YOLO26
  if (!outputs.agree(head, first)) return std::nullopt;
  return Section{.name = "anchor_free",
                 .keys = {{"classes", head.classes}, {"objectness", head.has_objectness}, {"bins", head.bins}}};
}

// The anchors, and the stretch of the offsets, are read off the first cell.
std::optional<Section> anchored_head(Exit exit, const Outputs& outputs, size_t first, Shape input) {
  const int slots = exit.shape.c / (kFirstClass + outputs.classes());
  if (slots * (kFirstClass + outputs.classes()) != exit.shape.c ||
      static_cast<std::int64_t>(first) + slots > outputs.slots())
    return std::nullopt;
  const bool squashed = exit.parts != std::vector{exit.layer};
  for (float& value : exit.raw) value = squashed ? logistic(value) : value;
  for (const bool region : {false, true}) {
    std::vector<Box> anchors(slots);
    Head head{.region = region,
              .classes = outputs.classes(),
              .slots_per_cell = slots,
              .new_coords = squashed,
              .softmax = region,
              .anchors = anchors.data(),
              .x = dense_view(exit.shape, exit.raw.data())};
    head.scale_x_y =
        (outputs.at(first, 0) * static_cast<float>(exit.shape.w) - 0.5F) / (head.squash(exit.raw[0]) - 0.5F);
    const Shape unit = region ? exit.shape : input;
    std::string sizes;
    for (int i = 0; i < slots; ++i) {
      anchors[i] = {.width = outputs.at(first + i, 2) / head.growth(head.slot(i).raw[2]),
                    .height = outputs.at(first + i, 3) / head.growth(head.slot(i).raw[3])};
      sizes += formatted("{}{:.5g},{:.5g}", i > 0 ? ", " : "", anchors[i].width * static_cast<float>(unit.w),
                         anchors[i].height * static_cast<float>(unit.h));
    }
    if (!outputs.agree(head, first)) continue;
    Section layer{.name = region ? "region" : "yolo",
                  .keys = {{"classes", head.classes}, {"num", slots}, {"anchors", sizes}}};
    if (region) layer.set({{"softmax", 1}});
    if (!region) layer.set({{"scale_x_y", formatted("{:.4g}", head.scale_x_y)}, {"new_coords", squashed}});
    return layer;
  }
  return std::nullopt;
}

// Takes the coefficients out of the outputs and the exits, and returns their layers. Ours are a third output, and
// Ultralytics' are the last rows of its table. Either way, they are some exits' values as they were.
std::vector<int> take_coefficients(ImportedLayers& imported, size_t count) {
  OnnxArray& table = imported.outputs.back();
  const bool is_apart = imported.outputs.size() > 1;
  if (table.sides.size() != 3 || table.values.empty()) return {};
  const size_t slots = table.sides[is_apart ? 1 : 2], entries = table.sides[is_apart ? 2 : 1];
  if (is_apart ? entries != count : entries <= count) return {};
  std::vector<int> layers;
  size_t done = 0;  // values
  for (Exit& exit : std::exchange(imported.exits, {})) {
    const size_t values = exit.shape.per_sample();
    bool agrees = exit.shape.c % count == 0 && done + values <= slots * count;
    for (size_t i = done; i < done + values && agrees; ++i)
      agrees = exit.raw[i - done] == table.values[is_apart ? i : (entries - count + i % count) * slots + i / count];
    if (agrees) {
      layers.push_back(exit.layer);
      done += values;
    } else {
      imported.exits.push_back(std::move(exit));
    }
  }
  // Only the first picture's values are read, so a table needs only a new side.
  table.sides[1] -= static_cast<std::int64_t>(count);
  if (is_apart) imported.outputs.pop_back();
  return done == slots * count ? layers : std::vector<int>();
}

}  // namespace

ImportedHeads import_heads(ImportedLayers& imported) {
  using enum Outputs::Form;
  std::optional<int> outlines;
  if (imported.prototypes) {
    // Whatever a slot of ours has beyond its coefficients is its shape.
    const int count = imported.shapes[*imported.prototypes].c;
    const Integers& sides = imported.outputs.back().sides;
    const bool has_more = imported.outputs.size() > 1 && sides.size() == 3 && sides[2] > count;
    const OutlineForm form{.shape_side = has_more ? static_cast<int>(std::sqrt(sides[2] - count)) : 0};
    std::vector<int> maps = take_coefficients(imported, form.values(count));
    if (maps.empty()) return {};
    maps.insert(maps.begin(), *imported.prototypes);
    outlines = imported.add({.name = "outlines", .keys = {{"shape", form.shape_side}}, .inputs = maps});
  }
  const Shape input = imported.shapes[kNetworkInput];
  for (const auto& [form, anchored] :
       {std::pair(raw_rows, false), {rows, false}, {columns, false}, {corners, false}, {apart, false}, {apart, true}}) {
    const Outputs outputs(imported.outputs, form, input);
    const std::vector<Exit> levels = anchored ? imported.exits : by_grid(imported.exits);
    std::vector<Section> heads;
    size_t slots = 0;
    for (const Exit& level : outputs.classes() > 0 ? levels : std::vector<Exit>()) {
      std::optional<Section> head =
          anchored ? anchored_head(level, outputs, slots, input) : anchor_free_head(level, outputs, slots, input);
      if (!head) break;
      heads.push_back(std::move(*head));
      slots += static_cast<size_t>(level.shape.h) * level.shape.w *
               (anchored ? level.shape.c / (kFirstClass + outputs.classes()) : 1);
    }
    if (heads.empty() || heads.size() != levels.size() || static_cast<std::int64_t>(slots) != outputs.slots()) continue;
    ImportedHeads found{.classes = outputs.classes(),
                        .has_objectness = std::get<Head>(make_lone_layer(heads[0])->options()).has_objectness,
                        .outlines = outlines};
    for (size_t i = 0; i < heads.size(); ++i) {
      heads[i].inputs = {anchored ? levels[i].layer : imported.add({.name = "route", .inputs = levels[i].parts})};
      found.layers.push_back(imported.add(std::move(heads[i])));
    }
    return found;
  }
  return {};
}

}  // namespace dusknet
