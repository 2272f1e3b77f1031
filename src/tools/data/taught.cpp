// What boxes and polygons can teach besides boxes.

#include <algorithm>
#include <set>
#include <utility>

#include "engine/core/text.h"
#include "tools/data/dataset.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

// Each of these returns false if the photo teaches nothing.

bool take_its_class(Example& example, Dataset& data) {
  if (example.truths.empty()) {
    data.count("a photo with no object has no class, and is left out", {example.path});
    return false;
  }
  example.class_id = example.truths[0].class_id;
  const auto other =
      std::ranges::find_if(example.truths, [&](const Label& truth) { return truth.class_id != example.class_id; });
  if (other != example.truths.end())
    data.add_error({example.path},
                   "shows both '{}' and '{}', so it has no one class; learn boxes or numbers from this data",
                   data.names[example.class_id], data.names[other->class_id]);
  example.truths.clear();
  return true;
}

bool count_its_objects(Example& example, Dataset& data) {
  if (std::ranges::any_of(example.ignored, &IgnoredBox::crowd)) {
    data.count("a crowd cannot be counted, so its photo is left out", {example.path});
    return false;
  }
  example.numbers.resize(data.names.size());
  for (const Label& truth : std::exchange(example.truths, {})) ++example.numbers[truth.class_id];
  for (const Label& difficult : example.ignored) ++example.numbers[difficult.class_id];
  return true;
}

// The mask's classes are one higher, since 0 is the background.
bool fill_in_its_mask(Example& example, Dataset& data) {
  std::vector<Region> unknown, known;
  std::set<int> shown{0};
  const auto add = [&](const Label& label, const Outline& outline) {
    if (outline.polygons.empty()) {
      data.count("an object has no polygon, so its box is neither learnt nor scored", {example.label_file});
      return unknown.push_back({.class_id = kIgnoredPixel, .outline = outline_of(label.box)});
    }
    known.push_back({.class_id = label.class_id + 1, .outline = outline});
    shown.insert(label.class_id + 1);
  };
  for (const IgnoredBox& ignored : example.ignored) add(ignored, ignored.outline);
  for (size_t i = 0; i < example.truths.size(); ++i) add(example.truths[i], example.outlines[i]);
  unknown.insert(unknown.end(), known.begin(), known.end());
  example.regions = std::move(unknown);
  example.truths.clear();
  for (const int id : shown) example.truths.push_back({.class_id = id});
  return true;
}

struct OutlineCounts {
  explicit OutlineCounts(const Split& split) {
    for (const Example& example : split.examples) {
      objects += example.truths.size();
      for (const Outline& outline : example.outlines) {
        outlined += outline.polygons.empty() ? 0 : 1;
        shaped += is_just_a_box(outline) ? 0 : 1;
      }
    }
  }

  size_t objects = 0, outlined = 0, shaped = 0;  // the last are more than their boxes' corners
};

}  // namespace

// Sets of boxes often have a few polygons among them, and some tools write each box as a polygon too.
void settle_outlines(Dataset& data, const DataRequest& request) {
  constexpr size_t kOneIn = 4;
  if (data.task() != TaskKind::detect || !request.keeps_polygons()) return;
  const bool trains = request.splits[0] == SplitName::train && !request.may_be_negatives;
  const Split& first = data[data.held_out > 0 ? SplitName::train : request.splits[0]];
  const OutlineCounts counts(first), valid(data.valid);
  const bool is_asked = request.choices.outlines || request.outlines,
             can_be_scored = valid.outlined > 0 || valid.objects == 0;
  data.has_outlines =
      is_asked ? counts.outlined > 0 : counts.shaped > 0 && kOneIn * counts.shaped >= counts.objects && can_be_scored;
  if (is_asked && trains && data.errors.empty() && !(data.has_outlines && can_be_scored))
    data.add_error({data.has_outlines ? data.valid.source : first.source},
                   "has boxes but no polygons, and outlines need them; export polygons, or {}",
                   request.outlines ? formatted("take [outlines] out of {}", request.cfg) : "give --task boxes");
  if (!is_asked && !data.has_outlines && counts.shaped > 0)
    data.warnings.push_back(located(
        {first.source},
        can_be_scored
            ? formatted(
                  "only {} of {} objects have polygons, so all are taken as boxes; --task outlines learns from those",
                  counts.shaped, counts.objects)
            : "has polygons, but the validation set has none, so all are taken as boxes"));
  if (data.has_outlines && counts.outlined < counts.objects)
    data.warnings.push_back(
        located({first.source}, formatted("{} of {} objects have no polygon, and count only as boxes",
                                          counts.objects - counts.outlined, counts.objects)));
  for (const SplitName name : kSplitNames) {
    for (Example& example : data[name].examples) {
      if (!data.has_outlines) example.outlines.clear();
    }
  }
}

void teach_from_objects(Dataset& data, TaskKind task) {
  const auto convert = task == TaskKind::classify  ? take_its_class
                       : task == TaskKind::regress ? count_its_objects
                                                   : fill_in_its_mask;
  data.taught = task;
  if (!data.errors.empty()) return;
  if (task == TaskKind::segment && data.classes() >= kIgnoredPixel)
    return data.add_error({data.train.source}, "has {} classes, and a mask holds at most {} beside the background",
                          data.classes(), kIgnoredPixel - 1);
  for (const SplitName name : kSplitNames) {
    Split& split = data[name];
    const bool has_boxes =
        std::ranges::any_of(split.examples, [](const Example& example) { return !example.truths.empty(); });
    for (Example& example : std::exchange(split.examples, {})) {
      if (!convert(example, data)) continue;
      example.ignored.clear();
      example.outlines.clear();
      split.examples.push_back(std::move(example));
    }
    if (task == TaskKind::segment && has_boxes &&
        std::ranges::all_of(split.examples, [](const Example& example) { return example.truths.size() == 1; }))
      data.add_error({split.source},
                     "has boxes but no polygons, so it cannot teach masks; export polygons or mask pictures");
  }
  if (task == TaskKind::segment) data.names.insert(data.names.begin(), "background");
  // A table of these counts needs a heading that cannot be taken for a row.
  for (std::string& name : data.names) {
    if (task == TaskKind::regress && parse_number(name)) name.insert(0, "count_");
  }
  data.category_ids.clear();
}

}  // namespace dusknet
