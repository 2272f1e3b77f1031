#include "fronts/cli/proposed_labels.h"

#include <set>
#include "fronts/cli/outputs.h"
#include "tools/data/layout/folders.h"
#include "tools/data/readers/yolo_text.h"
#include "tools/formats/csv.h"
#include "tools/formats/files.h"
#include "tools/formats/json.h"
#include "tools/vision/encoding.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

// The file may hold someone's corrections.
void require_free(const std::string& path, const std::string& bytes) {
  if (is_file(path) && !file_holds(path, bytes))
    fail(ErrorKind::io, {path}, "already exists, and is left as it is; choose an empty folder for --save-labels");
}

void write_new(const std::string& path, const std::string& bytes) {
  require_free(path, bytes);
  if (!is_file(path)) write_result_file(path, bytes);
}

}  // namespace

ProposedLabels::ProposedLabels(std::string folder, std::vector<std::string> names, TaskKind task)
    : folder_(std::move(folder)), names_(std::move(names)), task_(task) {
  const bool of_boxes = task == TaskKind::detect;
  std::string lines, yaml = "train: images\nnames:\n";
  for (size_t id = 0; id < names_.size(); ++id) {
    lines += names_[id] + '\n';
    yaml += formatted("  {}: {}\n", id, json_text(names_[id]));  // a JSON string is a YAML one
  }
  for (std::set<std::string> taken; const std::string& name : names_) {
    if (!of_boxes && !taken.insert(lowered(file_name_for(name))).second)
      fail(ErrorKind::argument, {}, "the class '{}' would share a folder with another; give other --names", name);
  }
  // Among other files, these would hide someone's labels, or contradict their names. In class folders, a photo that
  // someone has moved would come back in its old class.
  const bool adds_to_earlier = of_boxes && is_file(folder_ + "/data.yaml") && file_holds(folder_ + "/data.yaml", yaml);
  if (!adds_to_earlier && !folder_entries(folder_).empty())
    fail(ErrorKind::argument, {folder_},
         "holds other files, and is left as it is; choose an empty folder for --save-labels");
  make_folder(folder_);
  if (task == TaskKind::segment) {
    make_folder(folder_ + "/masks");
    write_new(folder_ + "/classes.txt", lines);
  }
  if (!of_boxes) return;
  for (const char* inner : {"/images", "/labels", "/annotations"}) make_folder(folder_ + inner);
  write_new(folder_ + "/classes.txt", lines);
  write_new(folder_ + "/data.yaml", yaml);
}

void ProposedLabels::add(const ImageResults& results, std::string stem, const Bitmap* frame) {
  constexpr size_t kMostPhotoBytes = size_t{1} << 31;
  for (size_t at = 0; (at = stem.find('/')) != std::string::npos;)
    stem.replace(at, 1, "__");  // Label Studio reads one folder
  if (task_ == TaskKind::classify && results.objects.empty()) return;
  const std::string inner = formatted(
      "{}/{}", folder_, task_ != TaskKind::classify ? "images" : file_name_for(names_[results.objects[0].class_id]));
  const std::string picture =
      formatted("{}/{}{}", inner, stem, frame != nullptr ? ".jpg" : lower_extension(results.path));

  std::string lines;
  for (const TrackedObject& object : results.objects) {
    const Box box = clipped(object.box);
    if (!(box.width > 0 && box.height > 0)) continue;
    // Other tools take no file that mixes boxes with polygons.
    const Outline outline = object.outline.polygons.empty() ? outline_of(box) : object.outline;
    lines += std::to_string(object.class_id);
    if (!results.outlines) lines += formatted(" {:.6f} {:.6f} {:.6f} {:.6f}", box.x, box.y, box.width, box.height);
    for (const Point& point : results.outlines ? as_one_polygon(outline) : Polygon())
      lines += formatted(" {:.6f} {:.6f}", point.x, point.y);
    lines += '\n';
  }
  // A picture that is refused must not be left beside another's labels, nor labels beside another's picture.
  if (task_ == TaskKind::detect) require_free(formatted("{}/labels/{}.txt", folder_, stem), lines);
  make_folder(inner);
  write_new(picture, frame != nullptr ? encode_jpeg(*frame) : read_file(results.path, kMostPhotoBytes));
  if (task_ == TaskKind::detect) write_new(formatted("{}/labels/{}.txt", folder_, stem), lines);
  if (task_ == TaskKind::segment)
    save_mask(results.mask, static_cast<int>(names_.size()), formatted("{}/masks/{}.png", folder_, stem));
  if (task_ == TaskKind::regress) {
    std::vector<std::string> cells(names_.size());
    for (const Detection& number : results.objects) cells[number.class_id] = formatted("{:.6g}", number.score);
    std::string row;
    for (const std::string& cell : cells) row += (has_numbers_for_names() ? ' ' : ',') + cell;
    if (has_numbers_for_names()) return write_new(formatted("{}/{}.txt", inner, stem), row.substr(1) + '\n');
    rows_ += csv_text(picture.substr(folder_.size() + 1)) + row;
    rows_ += '\n';
  }
}

// Such a heading would be read as a row, so each photo's numbers go in a text file beside it.
bool ProposedLabels::has_numbers_for_names() const {
  return std::ranges::any_of(names_, [](const std::string& name) { return parse_number(name).has_value(); });
}

// From the folder, which may hold an earlier call's photos too. CVAT knows the file by this name.
void ProposedLabels::finish() const {
  if (task_ == TaskKind::regress && !has_numbers_for_names()) {
    std::string heading = "image";
    for (const std::string& name : names_) heading += ',' + csv_text(name);
    write_new(folder_ + "/labels.csv", heading + '\n' + rows_);
  }
  if (task_ != TaskKind::detect) return;
  Json coco{{"info", Json::object()},
            {"licenses", Json::array()},
            {"categories", Json::array()},
            {"images", Json::array()},
            {"annotations", Json::array()}};
  for (size_t id = 0; id < names_.size(); ++id)
    coco["categories"].push_back({{"id", id + 1}, {"name", names_[id]}, {"supercategory", ""}});
  for (const Path& photo : folder_entries(folder_ + "/images")) {
    const std::string labels = formatted("{}/labels/{}.txt", folder_, photo.stem().string());
    if (!is_file(labels)) continue;
    const auto [width, height] = image_size(photo);
    const size_t image_id = coco["images"].size() + 1;
    coco["images"].push_back(
        {{"id", image_id}, {"file_name", photo.filename().string()}, {"width", width}, {"height", height}});
    Example example;
    Findings findings;
    read_labels(labels, {.classes = static_cast<int>(names_.size()), .keeps_outlines = true}, example, findings);
    findings.require_sound(ignore_warning);
    const auto pixels = [](double share, int side) { return std::round(100 * share * side) / 100; };
    for (size_t i = 0; i < example.truths.size(); ++i) {
      const auto& [class_id, box] = example.truths[i];
      const std::array bbox{pixels(edges(box).left, width), pixels(edges(box).top, height), pixels(box.width, width),
                            pixels(box.height, height)};
      Json polygons = Json::array();
      for (const Polygon& polygon : example.outlines[i].polygons) {
        Json& numbers = polygons.emplace_back(Json::array());
        for (const Point& point : polygon)
          numbers.insert(numbers.end(), {pixels(point.x, width), pixels(point.y, height)});
      }
      coco["annotations"].push_back(
          {{"id", coco["annotations"].size() + 1},
           {"image_id", image_id},
           {"category_id", class_id + 1},
           {"bbox", bbox},
           {"area", polygons.empty() ? std::round(bbox[2] * bbox[3])
                                     : static_cast<double>(example.outlines[i].area(width, height))},
           {"iscrowd", 0},
           {"segmentation", polygons}});
    }
  }
  write_keeping_earlier(folder_ + "/annotations/instances_default.json", json_text(coco) + '\n');
}

}  // namespace dusknet
