#include "tools/data/readers/labelme.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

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

std::string find_labelme_file(const std::string& image) {
  constexpr size_t kSearchedBytes = 1 << 16;  // the shapes come before the copy of the picture
  std::string beside = Path(image).replace_extension(".json");
  return is_file(beside) && read_start(beside, kSearchedBytes).find("\"shapes\"") != std::string::npos ? beside : "";
}

std::vector<PixelObject> read_labelme_objects(const std::string& path, Size* stated) {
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
    if (stated != nullptr) *stated = {.width = side("imageWidth"), .height = side("imageHeight")};
    std::vector<PixelObject> objects;
    for (const nlohmann::json& shape : file.at("shapes")) {
      // Keypoints mark parts of objects, and their names are no classes.
      if (!shape.contains("shape_type") || shape["shape_type"] != "point") objects.push_back(enclosing(shape));
    }
    return objects;
  } catch (const nlohmann::json::exception& error) {
    fail(ErrorKind::data, {path},
         "is cut short, or is not LabelMe's JSON in UTF-8 ({}); save it again from the labelling tool",
         std::string_view(error.what()).substr(0, 200));
  }
}

void read_labelme(const Reading& reading) {
  // One that is damaged must be reported, and not taken for missing.
  const auto find = [](const std::string& image) {
    const std::string beside = Path(image).replace_extension(".json");
    return is_file(beside) ? beside : "";
  };
  read_named_boxes(reading, find, read_labelme_objects);
}

}  // namespace dusknet
