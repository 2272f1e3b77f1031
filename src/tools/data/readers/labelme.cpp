// LabelMe: a JSON file beside each image.

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/readers/readers.h"
#include "tools/formats/escaping.h"
#include "tools/formats/files.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

// A shape of the type "mask" holds a PNG of its own box, whose top left corner is its first point.
std::vector<Polygon> polygons_of_mask(const nlohmann::json& shape, const PixelObject& object, const std::string& path) {
  const Bitmap mask =
      with_8_bits(decode_bitmap(from_base64(shape.at("mask").get<std::string>()), "a mask in " + path, 1));
  PixelRuns runs;
  for (int row = 0; row < mask.height; ++row) {
    for (int x = 0; x < mask.width; ++x) {
      if (mask.row(row)[x] == 0) continue;
      if (x == 0 || mask.row(row)[x - 1] == 0) runs.push_back({.row = row, .left = x});
      runs.back().right = x + 1;
    }
  }
  const auto corner = [](double place) { return static_cast<float>(std::trunc(clamped(place, -1e9, 1e9))); };
  return moved(
             outline_of(runs, {.width = 1, .height = 1}),
             [&](Point point) { return Point{.x = point.x + corner(object.left), .y = point.y + corner(object.top)}; })
      .polygons;
}

// Lines enclose nothing.
std::vector<std::vector<Point>> polygons_of(const nlohmann::json& shape) {
  constexpr int kCircleCorners = 48;
  auto points = shape.at("points").get<std::vector<std::array<double, 2>>>();
  const std::string kind =
      shape.contains("shape_type") && shape["shape_type"].is_string() ? shape["shape_type"] : "polygon";
  if (kind == "rectangle" && points.size() == 2) {
    points = {points[0], {points[1][0], points[0][1]}, points[1], {points[0][0], points[1][1]}};
  } else if (kind == "circle" && points.size() == 2) {
    const auto [x, y] = points[0];
    const double radius = std::hypot(points[1][0] - x, points[1][1] - y), turn = 2 * std::numbers::pi / kCircleCorners;
    points.clear();
    for (int i = 0; i < kCircleCorners; ++i)
      points.push_back({x + radius * std::cos(i * turn), y + radius * std::sin(i * turn)});
  }
  if (points.size() < 3 || kind == "linestrip" || kind == "points") return {};
  const auto bounded = [](double place) { return static_cast<float>(clamped(place, -1e9, 1e9)); };
  std::vector<Point> polygon(points.size());
  for (size_t i = 0; i < points.size(); ++i) polygon[i] = {.x = bounded(points[i][0]), .y = bounded(points[i][1])};
  return {polygon};
}

PixelObject enclosing(const nlohmann::json& shape) {
  auto points = shape.at("points").get<std::vector<std::array<double, 2>>>();
  if (shape.contains("shape_type") && shape["shape_type"] == "circle" &&
      points.size() == 2) {  // its centre, and a point on it
    const auto [x, y] = points[0];
    const double radius = std::hypot(points[1][0] - x, points[1][1] - y);
    points = {{x - radius, y - radius}, {x + radius, y + radius}};
  }
  if (points.empty()) points.emplace_back();
  PixelObject object{.name = std::string(trimmed(shape.at("label").get<std::string>())),
                     .left = points[0][0],
                     .top = points[0][1],
                     .right = points[0][0],
                     .bottom = points[0][1]};
  for (const auto& [x, y] : points) {
    object.left = std::min(object.left, x);
    object.right = std::max(object.right, x);
    object.top = std::min(object.top, y);
    object.bottom = std::max(object.bottom, y);
  }
  if (shape.contains("difficult") && shape["difficult"] == true) object.use = BoxCollector::Use::difficult;
  return object;
}

}  // namespace

PixelLabels read_labelme_file(const std::string& path) {
  constexpr size_t kMaxJsonBytes = 256 << 20;
  const auto within_limit = [&](int depth, nlohmann::json::parse_event_t /*event*/, const nlohmann::json& /*value*/) {
    if (depth > kMaxNesting) fail(ErrorKind::data, {path}, "is past the limit of {} levels of nesting", kMaxNesting);
    return true;
  };
  try {
    const nlohmann::json file = nlohmann::json::parse(read_file(path, kMaxJsonBytes), within_limit);
    const auto side = [&](const char* key) {
      return file.contains(key) && file[key].is_number() ? static_cast<int>(clamped(file[key].get<double>(), 0.0, 1e9))
                                                         : 0;
    };
    PixelLabels labels{.source = path, .stated = {.width = side("imageWidth"), .height = side("imageHeight")}};
    std::map<std::pair<std::string, std::string>, size_t> groups;  // from a label and a group_id to its object
    for (const nlohmann::json& shape : file.at("shapes")) {
      // Keypoints mark parts of objects, and their names are no classes.
      if (shape.contains("shape_type") && shape["shape_type"] == "point") continue;
      if (shape.at("label").is_null() || trimmed(shape["label"].get<std::string>()).empty())
        fail(ErrorKind::data, {path}, "has a shape with a blank label; name it, or remove it");
      const PixelObject part = enclosing(shape);
      if (part.name == "__ignore__" || part.name == "_background_") continue;
      size_t index = labels.objects.size();
      if (shape.contains("group_id") && !shape["group_id"].is_null())
        index = groups.try_emplace({part.name, shape["group_id"].dump()}, index).first->second;
      if (index == labels.objects.size()) labels.objects.push_back(part);
      PixelObject& whole = labels.objects[index];
      whole.left = std::min(whole.left, part.left);
      whole.top = std::min(whole.top, part.top);
      whole.right = std::max(whole.right, part.right);
      whole.bottom = std::max(whole.bottom, part.bottom);
      const bool is_mask = shape.contains("mask") && shape["mask"].is_string();
      std::ranges::move(is_mask ? polygons_of_mask(shape, part, path) : polygons_of(shape),
                        std::back_inserter(whole.outline.polygons));
      whole.is_box |= shape.contains("shape_type") && shape["shape_type"] == "rectangle";
    }
    return labels;
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::data, {path},
         "is cut short, or is not LabelMe's JSON in UTF-8 ({}); save it again from the labelling tool",
         std::string_view(error.what()).substr(0, 200));
  }
}

bool is_labelme_file(const std::string& path) {
  constexpr size_t kSearchedBytes = 1 << 16;  // the shapes come before the copy of the picture
  return read_start(path, kSearchedBytes).find("\"shapes\"") != std::string::npos;
}

}  // namespace dusknet
