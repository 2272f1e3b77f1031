// Darknet's commands. Their results have its printed forms and files, which scripts parse.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fronts/cli/frames.h"
#include "fronts/cli/jobs.h"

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

// The exit status; or nothing, if the words are not one of Darknet's commands.
std::optional<int> run_darknet_spelling(const std::vector<std::string>& line);

}  // namespace dusknet
