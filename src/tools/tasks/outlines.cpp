// A detector whose objects have outlines too.

#include "tools/formats/json.h"
#include "tools/tasks/boxes.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

// Along one axis, in fractions of a map: both ends, and between them the cells' centres, where the blended map bends.
// A span of few cells has places between those too, since a shape is finer than they are.
std::vector<float> places_between(float low, float high, int cells) {
  constexpr float kEnough = 20, kMostInCell = 4;
  const auto side = static_cast<float>(cells);
  const float in_cell = std::min(std::ceil(kEnough / ((high - low) * side)), kMostInCell);
  const auto place = [&](int step) { return (static_cast<float>(step) / in_cell + 0.5F) / side; };
  std::vector<float> places{low};
  for (int step = static_cast<int>(std::floor((low * side - 0.5F) * in_cell)); place(step) < high; ++step) {
    if (place(step) > low) places.push_back(place(step));
  }
  places.push_back(high);
  return places;
}

// One slot's logits within `area`, which like `box` is in fractions of the prototypes. The work is that of the area's
// own cells, whatever the photo's size.
SampleGrid logits_within(const Edges& area, const Edges& box, const float* values, OutlineForm form,
                         const View& prototypes, int sample) {
  SampleGrid grid{.columns = places_between(area.left, area.right, prototypes.w),
                  .rows = places_between(area.top, area.bottom, prototypes.h)};
  const int left = Between::cells(area.left, prototypes.w).first,
            width = Between::cells(area.right, prototypes.w).second + 1 - left,
            top = Between::cells(area.top, prototypes.h).first,
            bottom = Between::cells(area.bottom, prototypes.h).second;
  std::vector<float> of_cells;
  for (int y = top; y <= bottom; ++y) {
    for (int x = left; x < left + width; ++x)
      of_cells.push_back(prototype_logit(values, prototypes.row(sample, y, x), prototypes.c));
  }
  std::vector<std::pair<Between, Between>> columns;
  for (const float x : grid.columns)
    columns.emplace_back(Between::cells(x, prototypes.w), form.in_shape(x, box.left, box.right));
  grid.values.reserve(columns.size() * grid.rows.size());
  for (const float y : grid.rows) {
    const Between cell_row = Between::cells(y, prototypes.h), shape_row = form.in_shape(y, box.top, box.bottom);
    for (const auto& [cell_column, shape_column] : columns) {
      float z = form.shape_logit(values + prototypes.c, shape_row, shape_column);
      for_corners(cell_row, cell_column, [&](int row, int column, float weight) {
        z += weight * of_cells[(row - top) * width + column - left];
      });
      grid.values.push_back(std::isfinite(z) ? z : -1);
    }
  }
  return grid;
}

// Appends a grid of points about an object, and which of them are inside it. The grid lies at random, so that in time
// every place is taught. It is a little wider than the box, since one that is found is not quite the true one.
void add_points(const OutlinedLabel& object, Size input, Random& random, Targets& targets) {
  constexpr float kWider = 1.15F, kPixelsApart = 3;
  constexpr int kLeastAlong = 8, kMostAlong = 20;
  OutlinePoints& points = targets.points.emplace_back(OutlinePoints{.start = targets.inside.size()});
  if (object.outline.polygons.empty()) return;
  const auto along = [&](float share, int pixels) {
    return clamped(static_cast<int>(share * static_cast<float>(pixels) / kPixelsApart), kLeastAlong, kMostAlong);
  };
  const Box& box = object.box;
  const float width = kWider * box.width, height = kWider * box.height;
  points.columns = along(width, input.width);
  points.rows = along(height, input.height);
  points.step = {.x = width / static_cast<float>(points.columns), .y = height / static_cast<float>(points.rows)};
  points.first = {.x = box.x - width / 2 + random.uniform(0, points.step.x),
                  .y = box.y - height / 2 + random.uniform(0, points.step.y)};
  targets.inside.resize(points.start + static_cast<size_t>(points.columns) * points.rows);

  // The points are the pixels of a small picture. What lies outside the box has been cut off.
  const auto in_grid = [&](Point point) {
    return Point{.x = (point.x - points.first.x + points.step.x / 2) / width,
                 .y = (point.y - points.first.y + points.step.y / 2) / height};
  };
  for (const PixelRun& run : moved(object.outline, in_grid).runs(points.columns, points.rows)) {
    for (int column = run.left; column < run.right; ++column) {
      const bool is_shown =
          2 * std::abs(points.x(column) - box.x) < box.width && 2 * std::abs(points.y(run.row) - box.y) < box.height;
      targets.inside[points.start + static_cast<size_t>(run.row) * points.columns + column] = is_shown ? 1 : 0;
    }
  }
}

struct OutlineMeter final : Meter {
  OutlineMeter(std::unique_ptr<Meter> of_boxes, int classes, DetectionRules rules)
      : boxes(std::move(of_boxes)), outlines(classes, rules) {}

  void add(const Answer& answer, const Split& split, int index) override {
    const Example& example = split.examples[index];
    boxes->add(answer, split, index);
    outlines.add_outlines(answer.objects, example.truths, example.outlines, example.ignored, example.size);
  }
  Scores scores() const override {
    Scores all = boxes->scores();
    const DetectionScores own = outlines.scores();
    all.value = own.map50_95;
    if (std::ranges::any_of(own.classes, [](const auto& of) { return of.truths > 0; })) all.outlines = own;
    return all;
  }

  std::unique_ptr<Meter> boxes;
  DetectionMeter outlines;
};

class Outlining final : public Detecting {
 public:
  explicit Outlining(const Blueprint& blueprint) : Detecting(blueprint), form_(blueprint.outline_form()) {}

  Targets draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                      const View& canvas) const override {
    Random for_points(random.below(1 << 30), 0, 0, Purpose::augment);
    Targets targets;
    for (const OutlinedLabel& object : draw_objects_on(canvas, split, example, options, random)) {
      targets.truths.push_back(object);
      targets.outlines.push_back(object.outline);
      add_points(object, {.width = canvas.w, .height = canvas.h}, for_points, targets);
    }
    return targets;
  }

  Answer answer_in(const Targets& sample) const override {
    Answer answer = Detecting::answer_in(sample);
    for (size_t i = 0; i < sample.outlines.size(); ++i) {
      constexpr int kSide = 1024;
      const PixelBox box = sample.truths[i].box.in_pixels(kSide, kSide);
      PixelRuns shown;
      for (const PixelRun& run : sample.outlines[i].runs(kSide, kSide)) {
        const PixelRun part{
            .row = run.row, .left = std::max(run.left, box.left), .right = std::min(run.right, box.left + box.width)};
        if (part.row >= box.top && part.row < box.top + box.height && part.left < part.right) shown.push_back(part);
      }
      answer.objects[i].outline = outline_of(shown, {.width = kSide, .height = kSide}, 1);
    }
    return answer;
  }

  Answer read(const NetworkOutput& output, const PredictOptions& options) const override {
    Answer answer;
    for (const SlotDetection& found : find(output, options)) {
      if (is_negligible(found, answer.objects.size())) break;
      if (options.keeps(found.class_id)) answer.objects.push_back({found, outline_for(found, output)});
    }
    return answer;
  }

  Metric metric() const override { return {.name = "mask_map50_95", .has_loss_parts = true}; }
  std::unique_ptr<Meter> meter(const DetectionRules& rules) const override {
    return std::make_unique<OutlineMeter>(Detecting::meter(rules), blueprint_.classes(), rules);
  }

  std::string headline(const Scores& all, const Names& names) const override {
    std::string boxes = Detecting::headline(all, names);
    if (!all.outlines) return boxes;
    return formatted("mask_map50 {:.3f}, mask_map50_95 {:.3f}; as boxes, {}", all.outlines->map50,
                     all.outlines->map50_95, boxes);
  }

  std::string scores_text(const Scores& all, const Names& names) const override {
    std::string text = Detecting::scores_text(all, names);
    if (!all.outlines) return text + "the outlines are not scored, since no polygons were read\n";
    const size_t width = name_width(names);
    text += formatted("\n{:<{}}  outlines  mask_ap50  mask_ap50_95\n", "class", width);
    for (size_t id = 0; id < all.outlines->classes.size(); ++id) {
      if (const DetectionScores::OfClass& of = all.outlines->classes[id]; of.truths > 0)
        text += formatted("{:<{}} {:>9} {:>10.4f} {:>13.4f}\n", names[id], width, of.truths, of.ap50, of.ap50_95);
    }
    return text +
           formatted("\nmask_map50     {:.4f}\nmask_map50_95  {:.4f}\n", all.outlines->map50, all.outlines->map50_95);
  }

  Json scores_json(const Scores& all, const Names& names) const override {
    Json json{{"mask_map50", nullptr}, {"mask_map50_95", nullptr}};
    json.update(Detecting::scores_json(all, names));
    if (!all.outlines) return json;
    json["mask_map50"] = six_places(all.outlines->map50);
    json["mask_map50_95"] = six_places(all.outlines->map50_95);
    for (size_t id = 0; id < all.outlines->classes.size(); ++id) {
      json["classes"][id]["mask_ap50"] = six_places(all.outlines->classes[id].ap50);
      json["classes"][id]["mask_ap50_95"] = six_places(all.outlines->classes[id].ap50_95);
    }
    return json;
  }

  void fill_in(Evaluation& result, const Scores& all) const override {
    Detecting::fill_in(result, all);
    if (!all.outlines) return;
    result.mask_map50 = all.outlines->map50;
    result.mask_map50_95 = all.outlines->map50_95;
    for (ClassEvaluation& to : result.classes) {
      to.mask_ap50 = all.outlines->classes[to.class_id].ap50;
      to.mask_ap50_95 = all.outlines->classes[to.class_id].ap50_95;
    }
  }

 private:
  Outline outline_for(const SlotDetection& found, const NetworkOutput& output) const {
    constexpr float kTolerance = 0.05F;  // of a cell
    const std::span<const View> maps = output.layers.subspan(blueprint_.heads().size());
    const View& prototypes = maps[0];
    const Frame& frame = output.frame;
    const Edges box = edges(frame.to_input(found.box)),
                area = common(box, common(edges(frame.to_input(kWholePicture)), edges(kWholePicture)));
    if (!(area.width() > 0 && area.height() > 0)) return {};
    const float* values = form_.values_of(maps[1 + found.head], found.slot, prototypes.c);
    const Outline outline = traced(logits_within(area, box, values, form_, prototypes, output.sample),
                                   kTolerance / static_cast<float>(std::max(prototypes.w, prototypes.h)));
    return moved(outline, [&](Point point) {
      const Box place = frame.to_image({.x = point.x, .y = point.y});
      return Point{.x = clamped(place.x, 0.0F, 1.0F), .y = clamped(place.y, 0.0F, 1.0F)};
    });
  }

  OutlineForm form_;
};

}  // namespace

std::unique_ptr<Task> make_outlining(const Blueprint& blueprint) { return make_task_of<Outlining>(blueprint); }

}  // namespace dusknet
