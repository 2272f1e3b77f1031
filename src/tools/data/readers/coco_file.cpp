#include "tools/data/readers/coco_file.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "tools/data/layout/folders.h"
#include "tools/data/readers/readers.h"
#include "tools/vision/run_lengths.h"

namespace dusknet {
namespace {

// The handler that nlohmann::json::sax_parse calls. Depth 1 is the file, 2 one of its lists, and 3 an item.
class CocoEvents {
 public:
  CocoEvents(const std::string& path, bool with_polygons) : path_(path), with_polygons_(with_polygons) {}

  bool null() { return true; }
  bool boolean(bool value) { return number(value ? 1 : 0); }
  bool number_integer(std::int64_t value) {
    return depth_ == kItem ? field(std::to_string(value), false) : number(static_cast<double>(value));
  }
  bool number_unsigned(std::uint64_t value) {
    return depth_ == kItem ? field(std::to_string(value), false) : number(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*written*/) { return number(value); }
  bool string(std::string& value) {
    if (is_in_mask("counts") && depth_ == kItem + 1) {
      lengths_ = uncompressed(value);
      return true;
    }
    return depth_ == kItem ? field(value, true) : number(parse_number(value).value_or(NAN));
  }
  bool binary(nlohmann::json::binary_t& /*value*/) { return true; }

  bool key(std::string& name) {
    if (depth_ == 1) list_ = name;
    if (depth_ == kItem) key_ = name;
    if (depth_ == kItem + 1) inner_key_ = name;
    return true;
  }
  bool start_object(size_t /*count*/) { return descend(); }
  bool start_array(size_t /*count*/) {
    descend();
    // A list of lists. A run-length mask is an object, whose lists have keys.
    if (depth_ == kItem + 1) inner_key_.clear();
    if (is_in_polygon()) polygons_.emplace_back();
    return true;
  }
  bool end_array() { return --depth_ >= 0; }
  bool end_object() {
    if (depth_-- == kItem) finish_item();
    return true;
  }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    const std::string_view reason = error.what();
    fail(ErrorKind::data, {path_}, "is cut short, or not valid JSON in UTF-8 ({}); export it again",
         reason.substr(reason.find(' ') + 1, 200));
  }

  CocoFile file;

 private:
  static constexpr int kItem = 3;
  struct Field {
    std::string text;
    bool quoted = false;
  };

  bool is_in_polygon() const {
    return with_polygons_ && depth_ == kItem + 2 && key_ == "segmentation" && inner_key_.empty();
  }

  bool is_in_mask(std::string_view part) const {
    return with_polygons_ && depth_ > kItem && key_ == "segmentation" && inner_key_ == part;
  }

  bool descend() {
    if (++depth_ > kMaxNesting)
      fail(ErrorKind::data, {path_}, "is past the limit of {} levels of nesting", kMaxNesting);
    if (depth_ == kItem) {
      for (auto& [name, value] : fields_) value.text.clear();
      bbox_.clear();
      polygons_.clear();
      lengths_.clear();
      mask_sides_.clear();
      degrees_ = 0;
    }
    return true;
  }

  bool field(const std::string& text, bool quoted) {
    if (const auto known = fields_.find(key_); known != fields_.end()) known->second = {text, quoted};
    return true;
  }

  bool number(double value) {
    if (depth_ == kItem) return field(formatted("{}", value), false);
    if (is_in_polygon() && !polygons_.empty() && !std::isnan(value))
      polygons_.back().push_back(static_cast<float>(clamped(value, -1e9, 1e9)));
    const auto count = static_cast<std::int64_t>(value >= 0 ? std::min(value, 0x1p40) : -1);
    if (is_in_mask("counts")) lengths_.push_back(count);
    if (is_in_mask("size")) mask_sides_.push_back(static_cast<int>(std::min<std::int64_t>(count, 1 << 30)));
    if (depth_ == kItem + 1 && key_ == "bbox") bbox_.push_back(value);
    if (depth_ == kItem + 1 && key_ == "attributes" && inner_key_ == "rotation" && std::isfinite(value))
      degrees_ = value;
    return true;
  }

  [[noreturn]] void fail_for_lack(const char* what) {
    const size_t before = list_ == "images"       ? file.images.size()
                          : list_ == "categories" ? file.categories.size()
                                                  : file.annotations.size();
    fail(ErrorKind::data, {path_}, "item {} of \"{}\" has no usable {}; add it, or remove the item", before + 1, list_,
         what);
  }
  const std::string& text(const char* name) {
    const std::string& value = fields_[name].text;
    if (value.empty() || value.find_first_of("\r\n") != std::string::npos) fail_for_lack(name);
    return value;
  }
  std::string id(const char* name) { return fields_[name].quoted ? nlohmann::json(text(name)).dump() : text(name); }
  double number_or(const char* name, double absent) {
    return clamped(parse_number(fields_[name].text).value_or(absent), -0x1p53, 0x1p53);
  }
  std::int64_t whole(const char* name) {
    if (!parse_number(text(name))) fail_for_lack(name);
    return static_cast<std::int64_t>(number_or(name, 0));
  }

  void finish_item() {
    const auto side = [&](const char* name) { return static_cast<int>(clamped(number_or(name, 0), 0.0, 0x1p30)); };
    if (list_ == "images")
      file.images.push_back({.id = id("id"), .file_name = text("file_name"), .size = {side("width"), side("height")}});
    if (list_ == "categories")
      file.categories.push_back(
          {.id = whole("id"), .name = fields_["name"].text, .supercategory = fields_["supercategory"].text});
    if (list_ != "annotations") return;
    if (bbox_.size() != 4 || !std::isfinite(bbox_[0] + bbox_[1] + bbox_[2] + bbox_[3]))
      fail_for_lack("bbox of four numbers");
    const Size mask_size =
        mask_sides_.size() == 2 && !lengths_.empty() ? Size{.width = mask_sides_[1], .height = mask_sides_[0]} : Size();
    file.annotations.push_back({.image_id = id("image_id"),
                                .category_id = whole("category_id"),
                                .bbox = {bbox_[0], bbox_[1], bbox_[2], bbox_[3]},
                                .crowd = number_or("iscrowd", 0) != 0,
                                .degrees = degrees_,
                                .outline = outline(mask_size),
                                .mask_size = mask_size});
  }

  Outline outline(Size mask_size) {
    if (!lengths_.empty()) {
      const std::optional<Outline> traced = outline_in(lengths_, mask_size);
      if (!traced) fail_for_lack("mask, whose counts add up to its size");
      return {.polygons = traced->in_pixels(mask_size.width, mask_size.height)};
    }
    Outline drawn;
    for (const std::vector<float>& numbers : polygons_) {
      Polygon polygon;
      for (size_t i = 0; i + 1 < numbers.size(); i += 2) polygon.push_back({.x = numbers[i], .y = numbers[i + 1]});
      if (polygon.size() >= 3) drawn.polygons.push_back(std::move(polygon));
    }
    return drawn;
  }

  const std::string& path_;
  bool with_polygons_;
  int depth_ = 0;
  std::string list_, key_, inner_key_;
  double degrees_ = 0;
  std::map<std::string_view, Field> fields_{{"id", {}},       {"file_name", {}},   {"width", {}},
                                            {"height", {}},   {"name", {}},        {"supercategory", {}},
                                            {"image_id", {}}, {"category_id", {}}, {"iscrowd", {}}};
  std::vector<double> bbox_;
  std::vector<std::vector<float>> polygons_;
  RunLengths lengths_;
  std::vector<int> mask_sides_;  // height and width
};

}  // namespace

CocoFile read_coco_file(const std::string& path, bool with_polygons) {
  constexpr size_t kMaxJsonBytes = size_t{2} << 30;
  if (InputFile(path).size() > kMaxJsonBytes)
    fail(ErrorKind::data, {path}, "is past the limit of 2 GB for a COCO file; cut it into splits");
  std::ifstream stream(path, std::ios::binary);
  CocoEvents events(path, with_polygons);
  nlohmann::json::sax_parse(stream, &events);
  if (events.file.images.empty())
    fail(ErrorKind::data, {path},
         "lists no images, so it is not a COCO dataset; export the labels as COCO, with images, annotations and "
         "categories");
  return std::move(events.file);
}

bool is_coco_file(const std::string& path) {
  constexpr size_t kMostSearched = 256 << 20;
  const std::string name = lower_name(path);
  if (!name.ends_with(".json") || !is_file(path)) return false;
  if (name.ends_with(".coco.json") || name.starts_with("instances_")) return true;
  if (InputFile(path).size() > kMostSearched || is_labelme_file(path)) return false;
  const std::string text = read_file(path, kMostSearched);
  const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
  return has("\"images\"") && has("\"categories\"") && has("\"bbox\"");
}

}  // namespace dusknet
