// One image's or video frame's results, in the forms that leave the program.
#pragma once

#include "dusknet/counter.h"
#include "tools/inference/pipeline.h"

namespace dusknet {

struct ImageResults {
  ImageResults(std::string file, std::int64_t number, const Prediction& prediction, const Predictor& predictor,
               const std::vector<std::string>& class_names);

  std::string path;
  std::int64_t frame;          // from 1
  std::optional<double> time;  // in a video
  Size size;
  std::vector<TrackedObject> objects;  // with a track of 0, unless they are followed
  const Counter* counter = nullptr;
  Mask mask;
  std::string mask_file;  // that it was written to
  const Task& task;
  bool boxes, outlines;  // whether the model gives them
  const std::vector<std::string>& names;
};

enum class ResultFormat { text, json, jsonl, csv };

// Writes results one by one. JSON is Darknet's -out array.
class ResultWriter {
 public:
  ResultWriter(ResultFormat format, const Predictor& predictor, std::function<void(std::string_view)> write)
      : format_(format),
        task_(predictor.task()),
        has_areas_(predictor.blueprint().outlines() != nullptr),
        write_(std::move(write)) {}

  void add(const ImageResults& results);
  void finish();

 private:
  void begin();

  ResultFormat format_;
  const Task& task_;
  bool has_areas_;
  std::function<void(std::string_view)> write_;
  bool begun_ = false;
};

// On 8-bit RGB.
void draw_results(const ImageResults& results, Bitmap& canvas);
// As 8-bit RGB. The file is read again, unless the prediction has kept just that.
Bitmap in_own_colours(const Prediction& prediction, const std::string& file);
void save_drawing(const ImageResults& results, Bitmap picture, const std::string& path);

}  // namespace dusknet
