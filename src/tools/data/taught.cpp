// What boxes and polygons can teach besides a detector.

#include <algorithm>
#include <set>
#include <utility>

#include "engine/core/text.h"
#include "tools/data/dataset.h"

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
bool number_its_outlines(Example& example, Dataset& /*data*/) {
  std::vector<Outline>& outlines = example.outlines ? *example.outlines : example.outlines.emplace();
  std::stable_partition(outlines.begin(), outlines.end(),
                        [](const Outline& outline) { return outline.class_id == kIgnoredPixel; });
  std::set<int> shown{0};
  for (Outline& outline : outlines) {
    if (outline.class_id != kIgnoredPixel) shown.insert(++outline.class_id);
  }
  example.truths.clear();
  for (const int id : shown) example.truths.push_back({.class_id = id});
  return true;
}

}  // namespace

void teach_from_objects(Dataset& data, TaskKind task) {
  const auto convert = task == TaskKind::classify  ? take_its_class
                       : task == TaskKind::regress ? count_its_objects
                                                   : number_its_outlines;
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
    if (task == TaskKind::regress && parse_number(name)) name = "count_" + name;
  }
  data.category_ids.clear();
}

}  // namespace dusknet
