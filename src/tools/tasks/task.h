// All that depends on what a network is for: its training samples, its answers, its scores, and how those are shown.
#pragma once

#include <algorithm>
#include <nlohmann/json_fwd.hpp>

#include "dusknet/model.h"
#include "dusknet/tracker.h"
#include "engine/core/preparation.h"
#include "engine/network/runner.h"
#include "tools/data/dataset.h"
#include "tools/tasks/mistakes.h"
#include "tools/tasks/recipe.h"
#include "tools/vision/resample.h"

namespace dusknet {

struct PredictOptions : DetectOptions {
  int top = 5;  // a classifier's classes
  // Of two classes, `sought_class` comes first if it scores above this. Of more, those at or below it are left out.
  std::optional<float> class_threshold = {};
  int sought_class = 1;
  bool keeps_picture = false;  // beside its answer, unless it was reduced

  float least_score() const { return threshold.value_or(0.25F); }
  bool tiles() const { return tile || tile_size > 0; }

  bool keeps(int class_id) const { return classes.empty() || std::ranges::count(classes, class_id) > 0; }
};

// What a picture shows. Only a detector's objects have boxes or outlines. A regressor's are its numbers, in order, and
// a segmenter's are the classes in its mask, with their shares of it; each of those has its value as its score.
struct Answer {
  std::vector<OutlinedObject> objects = {};  // best first
  Mask mask = {};
};

// What a network gave for one picture of a batch.
struct NetworkOutput {
  std::span<const View> layers;  // the blueprint's raw outputs
  int sample;
  Shape input;
  Frame frame;
  Size photo;
};

// What a run is validated by. It goes from 0 to 1, and higher is better.
struct Metric {
  const char* name = "";
  double Evaluation::*value = nullptr;  // for a task whose scores are a table
  bool has_loss_parts = false;          // the log gives the loss as box, objectness and class too
};

// For a classifier of two classes: a score above which to name one of them, and what that gives.
struct ClassThreshold {
  int class_id;
  float score;
  int truths, found, others, false_alarms;
  bool is_given = false;  // and not suggested
};

struct Scores {
  double value = 0;  // of the task's metric
  int images = 0;
  std::optional<DetectionScores> detector = {};
  std::optional<DetectionScores> outlines = {};  // where the model and the data both have them
  ClassScores classifier = {};
  // The other tasks': a table with a row for each class that was scored, and how far off each image was.
  std::vector<std::string> columns = {};
  std::map<int, std::vector<double>> rows = {};
  std::vector<double> misses = {};
  double margin = 0;  // of the headline's first figure: two standard errors
  // For two classes: each image's score for class 1, and its class.
  std::vector<std::pair<float, int>> second_scores = {};
  std::optional<ClassThreshold> threshold = {};
};

// The counts at `given`, or else at the threshold that finds both classes most often. Nothing unless there are two.
std::optional<ClassThreshold> class_threshold(const Scores& scores, int sought, std::optional<float> given = {});

class Meter {
 public:
  virtual ~Meter() = default;
  virtual void add(const Answer& answer, const Split& split, int example) = 0;
  virtual Scores scores() const = 0;
};

using Names = std::vector<std::string>;

class Task;

// What is known of a task before there is a network. Each task's file defines one.
struct TaskFacts {
  const char* title;    // as in "a classifier"
  const char* counted;  // what `check` counts for each class
  // For a run with no cfg: a fast built-in network, and any whole pretrained model to try first.
  const char *usual_model = "classify-medium", *usual_start = nullptr;
  const char* output_name = "scores";  // in an ONNX export
  bool has_boxes = false, has_map = false;
  bool lists_mistakes = false;  // by mistakes_in(); other tasks show their worst photos
  const Recipe& (*recipe)() = plain_recipe;
  std::unique_ptr<Task> (*make)(const Blueprint&);
};

extern const TaskFacts kClassifying, kDetecting, kRegressing, kSegmenting;
const TaskFacts& facts_of(TaskKind task);

// Any number of threads may use one at once.
class Task {
 public:
  explicit Task(const Blueprint& blueprint) : blueprint_(blueprint) {}
  virtual ~Task() = default;
  const TaskFacts& facts() const { return facts_of(blueprint_.task()); }

  // Warns of keys that mean nothing for this task.
  virtual void check_keys(const Warn& warn) const;
  // How many times larger than the network's input training may show a photo.
  virtual float closest_zoom() const { return blueprint_.training().augmentation.max_crop; }

  // Call it before draw_sample(), answer_in() and convert(). Throws if the network cannot learn that split.
  virtual void study(const Split& /*training*/) {}
  // Draws one training sample on `canvas`, from `example` and perhaps others, and returns what the loss needs of it.
  virtual Targets draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                              const View& canvas) const = 0;
  // A sample's targets as an answer, so that they can be drawn.
  virtual Answer answer_in(const Targets& sample) const = 0;
  // Training may work in other units than the user's, which all weights files are in.
  enum class Units { training, users };
  virtual void convert(Parameters& /*parameters*/, Units /*to*/) const {}

  virtual Answer read(const NetworkOutput& output, const PredictOptions& options) const = 0;
  // Applies the options that choose among a whole picture's objects, after any tiles have been joined.
  virtual void select(Answer& answer, const PredictOptions& options) const;
  // An object's score: its key and its value in JSON and CSV, and as people read it.
  virtual const char* score_key() const { return "confidence"; }
  virtual std::string score_cell(float score) const { return formatted("{:.6f}", score); }
  virtual std::string score_text(float score) const { return formatted("{:5.1f}%", 100 * score); }
  // On 8-bit RGB.
  virtual void draw(Bitmap& canvas, std::span<const TrackedObject> objects, const Mask& mask, const Names& names) const;

  virtual Metric metric() const = 0;
  virtual std::unique_ptr<Meter> meter(const DetectionRules& rules) const = 0;
  // The scores that say most, in a line.
  virtual std::string headline(const Scores& scores, const Names& names) const;
  // By default, these three are made from the scores' table.
  virtual std::string scores_text(const Scores& scores, const Names& names) const;
  virtual nlohmann::ordered_json scores_json(const Scores& scores, const Names& names) const;
  // `result` has the images, and each class's number and name.
  virtual void fill_in(Evaluation& result, const Scores& scores) const;

 protected:
  // The width of a table's column of names.
  static size_t name_width(const Names& names);
  static std::string table_text(const Scores& scores, const Names& names);
  static float finite(float output);

  const Blueprint& blueprint_;
};

inline std::unique_ptr<Task> make_task(const Blueprint& blueprint) {
  return facts_of(blueprint.task()).make(blueprint);
}

template <class Own>
std::unique_ptr<Task> make_task_of(const Blueprint& blueprint) {
  return std::make_unique<Own>(blueprint);
}

// Throws, as in "is a classifier, and `reason`", unless the network has that task.
void require_task(const Blueprint& blueprint, TaskKind needed, std::string_view reason);
// The same, for any task that has boxes.
void require_boxes(const Blueprint& blueprint, std::string_view reason);

// What a dataset must be like to suit a network.
DataRequest request_for(const Blueprint& blueprint);

}  // namespace dusknet
