// Results in Darknet's printed forms and files, which old scripts parse.
#pragma once

#include "fronts/cli/commands/eval.h"
#include "fronts/cli/frames.h"

namespace dusknet {

struct DarknetPredict {
  ModelArguments model;
  PredictOptions options;
  std::string image;  // empty for each path that standard input gives
  std::string json;
  bool extended;
};

// Darknet never shows a class whose name starts with "dont_show".
void hide_unshown(ImageResults& results);

int darknet_predict(const DarknetPredict& arguments);
struct DarknetDemo {
  DarknetPredict predict;  // its `image` is the video
  int camera;
  std::string video, prefix;  // to write
  double most_seconds;
};

int darknet_demo(const DarknetDemo& arguments);
// `stem` begins the files' names.
int darknet_valid(const ModelArguments& model, const std::string& data_file, const std::string& stem);
int darknet_evaluate(const ModelArguments& model, const ScoreRequest& request);
int darknet_anchors(const std::string& path, Size size, int count);

}  // namespace dusknet
