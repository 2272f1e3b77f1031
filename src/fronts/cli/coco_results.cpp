#include "fronts/cli/coco_results.h"

#include <set>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "tools/vision/run_lengths.h"

namespace dusknet {
namespace {

// COCO numbers its 80 classes from 1 to 90, with gaps.
int category_id(int class_id, int classes) {
  if (classes != 80) return class_id;
  int id = class_id + 1;
  for (const int gap : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) id += gap <= id ? 1 : 0;
  return id;
}

// COCO's own files end in their number. For other datasets it is the file's name.
Json id_from_name(const std::string& path) {
  const std::string stem = Path(path).stem();
  const std::string_view digits = stem.starts_with("COCO_") ? split(stem, "_").back() : stem;
  const bool numbered = digits.size() < 16 && digits.find_first_not_of("0123456789") == std::string::npos;
  return numbered ? Json(static_cast<std::int64_t>(parse_number(digits).value_or(0))) : Json(stem);
}

std::vector<Json> image_ids(const Split& split) {
  std::vector<Json> ids;
  std::set<std::string> paths;
  for (const Example& example : split.examples) {
    ids.push_back(example.coco_id.empty() ? id_from_name(example.path) : Json::parse(example.coco_id));
    paths.insert(example.path);
  }
  if (std::set<Json>(ids.begin(), ids.end()).size() >= paths.size()) return ids;
  warn("two images would share an image_id, so each has its path as its id");
  for (int i = 0; i < split.size(); ++i) ids[i] = split.examples[i].path;
  return ids;
}

}  // namespace

CocoResults::CocoResults(const std::string& path, const Dataset& data, const Split& split)
    : file_(path), image_ids_(image_ids(split)), category_ids_(data.category_ids) {
  for (int id = static_cast<int>(category_ids_.size()); id < data.classes(); ++id)
    category_ids_.push_back(category_id(id, data.classes()));
  file_.write("[");
}

void CocoResults::add(const Prediction& prediction, bool with_outlines) {
  const double width = prediction.size.width, height = prediction.size.height;
  for (const OutlinedObject& object : prediction.objects) {
    const auto& [class_id, score, box] = static_cast<const Detection&>(object);
    if (category_ids_[class_id] < 0) continue;  // the data has no such class
    const Edges sides = edges(clipped(box));
    Json row{{"image_id", image_ids_[prediction.image]},
             {"category_id", category_ids_[class_id]},
             {"bbox",
              {six_places(sides.left * width), six_places(sides.top * height),
               six_places(std::max(sides.width(), 0.0F) * width), six_places(std::max(sides.height(), 0.0F) * height)}},
             {"score", six_places(score)}};
    if (with_outlines)
      row["segmentation"] = {{"size", {prediction.size.height, prediction.size.width}},
                             {"counts", compressed(run_lengths_of(object.outline, prediction.size))}};
    file_.write(formatted("{}\n{}", std::exchange(separator_, ","), json_text(row)));
  }
}

void CocoResults::commit() {
  file_.write("\n]\n");
  file_.commit();
}

}  // namespace dusknet
