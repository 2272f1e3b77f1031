#include "cli/frames.h"

#include "cli/commands.h"
#include "cli/console.h"
#include "vision/drawing.h"

namespace dusknet {

std::string json_frame(const ImageResults& results, int frame, const std::vector<std::string>& names) {
  std::string objects;
  for (const auto& [class_id, score, box] : results.objects) {
    const std::string place = formatted(
        R"("relative_coordinates": {{"center_x": {:.6f}, "center_y": {:.6f}, "width": {:.6f}, "height": {:.6f}}}, )",
        box.x, box.y, box.width, box.height);
    append_item(objects,
                formatted("\n"
                          R"(  {{"class_id": {}, "name": {}, {}"confidence": {:.6f}}})",
                          class_id, json_string(names[class_id]), results.boxes ? place : "", score),
                ",");
  }
  return formatted(R"({{"frame_id": {}, "filename": {}, "objects": [{}]}})", frame, json_string(results.path), objects);
}

void save_drawing(const ImageResults& results, const std::vector<std::string>& names, const std::string& path) {
  std::vector<Mark> marks;
  for (const auto& [class_id, score, box] : results.objects) {
    marks.push_back(
        {results.boxes ? box : Box{0.5F, 0.5F, 1, 1}, class_id, formatted("{} {:.0f}%", names[class_id], 100 * score)});
    if (!results.boxes) break;
  }
  save_bitmap(draw_marks(load_bitmap(results.path, 3), marks), path);
}

ImageResults collect_results(const Predictor& predictor, const Predicted& predicted, const std::string& path,
                             const Arguments& arguments, const std::vector<std::string>& names) {
  ImageResults results{path, predicted.size, {}, predictor.blueprint().is_detector()};
  if (results.boxes) {
    results.objects = predictor.detections(predicted.slot, arguments.threshold, arguments.nms_threshold);
    std::erase_if(results.objects,
                  [&](const Detection& object) { return names[object.class_id].starts_with("dont_show"); });
  } else {
    for (const auto [class_id, score] : predictor.classes(predicted.slot, arguments.top))
      results.objects.push_back({class_id, score, {}});
  }
  return results;
}

}  // namespace dusknet
