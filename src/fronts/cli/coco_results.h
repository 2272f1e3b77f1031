// Detections in the form that COCO's tools score.
#pragma once

#include "engine/core/file.h"
#include "tools/formats/json.h"
#include "tools/inference/evaluation.h"

namespace dusknet {

class CocoResults {
 public:
  CocoResults(const std::string& path, const Dataset& data, const Split& split);

  void add(const Prediction& prediction, bool with_outlines = false);
  void commit();

 private:
  OutputFile file_;
  std::vector<Json> image_ids_;
  std::vector<std::int64_t> category_ids_;
  const char* separator_ = "";
};

}  // namespace dusknet
