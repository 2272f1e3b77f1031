#include "fronts/cli/frames.h"

#include "fronts/cli/console.h"
#include "tools/formats/csv.h"
#include "tools/formats/json.h"
#include "tools/vision/drawing.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

PixelBox pixels_of(const Box& box, Size size) { return box.in_pixels(size.width, size.height); }

std::int64_t area_of(const TrackedObject& object, Size size) { return object.outline.area(size.width, size.height); }

Json polygons_json(const Outline& outline, Size size) {
  const auto rounded = [](double place) { return std::round(100 * place) / 100; };
  Json polygons = Json::array();
  for (const Polygon& polygon : outline.in_pixels(size.width, size.height)) {
    Json& points = polygons.emplace_back(Json::array());
    for (const Point& point : polygon) points.push_back({rounded(point.x), rounded(point.y)});
  }
  return polygons;
}

std::string as_text(const ImageResults& results) {
  const std::vector<std::string>& names = results.names;
  size_t widest = 0;
  for (const Detection& object : results.objects) widest = std::max(widest, names[object.class_id].size());
  std::string text = formatted("{}{}{}\n", results.path,
                               results.time ? formatted(", frame {} at {:.3f} s", results.frame, *results.time) : "",
                               results.objects.empty() ? ": nothing found" : "");
  for (const TrackedObject& object : results.objects) {
    const auto [left, top, width, height] = pixels_of(object.box, results.size);
    text += formatted("  {:<{}}  {}", names[object.class_id], widest, results.task.score_text(object.score));
    if (results.boxes) text += formatted("  left {:4}  top {:4}  width {:4}  height {:4}", left, top, width, height);
    if (results.outlines) text += formatted("  area {:6}", area_of(object, results.size));
    text += object.track == 0 ? "\n" : formatted("  track {}\n", object.track);
  }
  return results.mask_file.empty() ? text : text + formatted("  the mask is {}\n", results.mask_file);
}

std::string as_json(const ImageResults& results) {
  Json frame{{"frame_id", results.frame}, {"filename", results.path}};
  if (results.time) frame["time"] = six_places(*results.time);
  if (!results.mask_file.empty()) frame["mask"] = results.mask_file;
  frame["objects"] = Json::array();
  for (const TrackedObject& object : results.objects) {
    Json item{{"class_id", object.class_id},
              {"name", results.names[object.class_id]},
              {results.task.score_key(), parse_number(results.task.score_cell(object.score)).value_or(0)}};
    if (const Box& box = object.box; results.boxes) {
      const auto [left, top, width, height] = pixels_of(box, results.size);
      item["relative_coordinates"] = {{"center_x", six_places(box.x)},
                                      {"center_y", six_places(box.y)},
                                      {"width", six_places(box.width)},
                                      {"height", six_places(box.height)}};
      item["pixels"] = {{"left", left}, {"top", top}, {"width", width}, {"height", height}};
    }
    if (results.outlines) {
      item["area"] = area_of(object, results.size);
      item["outline"] = polygons_json(object.outline, results.size);
    }
    if (object.track != 0) item["track_id"] = object.track;
    frame["objects"].push_back(std::move(item));
  }
  if (results.counter != nullptr) {
    frame["counts"] = Json::array();
    for (const auto& [line, id, direction, count] : results.counter->crossings()) {
      frame["counts"].push_back(
          {{"class_id", id}, {"name", results.names[id]}, {"direction", direction}, {"count", count}});
      if (results.counter->options().lines.size() > 1) frame["counts"].back()["line"] = line + 1;
    }
    if (!results.counter->options().zones.empty()) frame["zones"] = Json::array();
    for (const auto& [zone, id, inside, entries, seconds] : results.counter->visits()) {
      frame["zones"].push_back({{"zone", zone + 1},
                                {"class_id", id},
                                {"name", results.names[id]},
                                {"inside", inside},
                                {"entries", entries},
                                {"seconds", six_places(seconds)}});
    }
  }
  return json_text(frame);
}

std::string as_csv(const ImageResults& results) {
  std::string rows;
  for (const TrackedObject& object : results.objects) {
    const auto [left, top, width, height] = pixels_of(object.box, results.size);
    rows += formatted("{},{},{},{},{},{},{},{}{}\n", csv_text(results.path), results.frame,
                      results.time ? formatted("{:.6f}", *results.time) : "", object.class_id,
                      csv_text(results.names[object.class_id]), results.task.score_cell(object.score),
                      results.boxes ? formatted("{},{},{},{}", left, top, width, height) : ",,,",
                      object.track == 0 ? "" : std::to_string(object.track),
                      results.outlines ? formatted(",{}", area_of(object, results.size)) : "");
  }
  return rows;
}

}  // namespace

ImageResults::ImageResults(std::string file, std::int64_t number, const Prediction& prediction,
                           const Predictor& predictor, const std::vector<std::string>& class_names)
    : path(std::move(file)),
      frame(number),
      size(prediction.size),
      objects(untracked(prediction.objects)),
      mask(prediction.mask),
      task(predictor.task()),
      boxes(predictor.task().facts().has_boxes),
      outlines(predictor.blueprint().outlines() != nullptr),
      names(class_names) {}

void ResultWriter::begin() {
  if (std::exchange(begun_, true)) return;
  if (format_ == ResultFormat::json) write_("[");
  if (format_ == ResultFormat::csv)
    write_(formatted("filename,frame_id,time,class_id,name,{},left,top,width,height,track_id{}\n", task_.score_key(),
                     has_areas_ ? ",area" : ""));
}

void ResultWriter::add(const ImageResults& results) {
  const char* separator = begun_ ? ",\n" : "\n";
  begin();
  switch (format_) {
    case ResultFormat::text: return write_(as_text(results));
    case ResultFormat::json: return write_(separator + as_json(results));
    case ResultFormat::jsonl: return write_(as_json(results) + '\n');
    case ResultFormat::csv: return write_(as_csv(results));
  }
}

void ResultWriter::finish() {
  begin();
  if (format_ == ResultFormat::json) write_("\n]\n");
}

void draw_results(const ImageResults& results, Bitmap& canvas) {
  results.task.draw(canvas, results.objects, results.mask, results.names);
  if (results.counter != nullptr) draw_counts(canvas, *results.counter, results.names);
}

Bitmap in_own_colours(const Prediction& prediction, const std::string& file) {
  return with_8_bits(prediction.picture && prediction.picture->channels == 3 ? *prediction.picture
                                                                             : load_bitmap(file, 3));
}

void save_drawing(const ImageResults& results, Bitmap picture, const std::string& path) {
  Bitmap canvas = make_canvas(std::move(picture));
  draw_results(results, canvas);
  save_bitmap(canvas, path);
}

}  // namespace dusknet
