// The commands, and the arguments that both spellings of the command line fill in.
#pragma once

#include <optional>

#include "network/engine.h"
#include "train/trainer.h"

namespace dusknet {

constexpr int kFailed = 1, kWrongUsage = 2;

struct Arguments {
  std::string cfg, weights, data, out, input;
  Hardware hardware;
  Size size;
  bool json = false;

  // predict and eval
  std::vector<std::string> inputs;
  std::string names, draw, save_labels, coco_json;
  float threshold = 0.25F, nms_threshold = 0.45F;
  int top = 5;
  std::optional<bool> letterbox;

  // train
  TrainingOptions training;
  std::string weights_cfg, preview;
  bool resume = false;
  int cache_mb = 1024;

  // forward, partial, bench and export
  std::vector<int> layers;
  int layer_count = 0, batch = 0, runs = 20;
  bool train = false, profile = false, raw = false;
  std::string isa;
};

// Each returns the exit status.
using Command = int(const Arguments&);
Command run_anchors, run_bench, run_check, run_eval, run_export, run_forward, run_info, run_new, run_partial,
    run_predict, run_train;
// Nothing if the words are not one of Darknet's commands.
std::optional<int> run_darknet_spelling(const std::vector<std::string>& line);

Blueprint load_blueprint(const Arguments& arguments);
// With its weights, which may be left out if it has no parameters.
std::unique_ptr<Engine> load_engine(const Arguments& arguments, bool training = false);
// Throws if `output` is one of the command's inputs, or a picture.
void protect_inputs(const Arguments& arguments, const std::string& output);
// --names, or else the file that training left beside the weights, if it fits.
std::string names_file(const Arguments& arguments, int classes);
// One for each class: from a file, or else the class numbers.
std::vector<std::string> class_names(const std::string& path, const Blueprint& blueprint);

// What differs when a run is started in Darknet's spelling.
struct DarknetRun {
  RunFolder folder;
  bool clear, validate;
};
int train(const Arguments& arguments, const std::optional<DarknetRun>& darknet);

struct Evaluation {
  std::vector<std::string> names;
  std::optional<DetectionScores> detector;
  ClassScores classifier;
};
Evaluation evaluate(const Arguments& arguments);

}  // namespace dusknet
