// A finished run's report: one page that needs no other file, no script and no network.
#pragma once

#include "tools/train/loader.h"
#include "tools/train/report/assessment.h"
#include "tools/train/report/history.h"

namespace dusknet {

// What most limits a finished model, and what to try next.

struct FinishedRun {
  std::vector<std::string> data;  // as the user named it
  std::string folder;
  Size size;
  double epochs, seconds;
  std::string data_flags = {}, training_flags = {};  // that `eval` and `train` need again, each after a space
  std::string own_cfg = {};                          // where the user gave one
  std::string start = {};                            // the flags that chose the start, for a run that begins afresh
  KeptOutputs* kept = nullptr;
  double share_shown = 1;                // of a photo, that a training sample shows
  std::optional<double> late_gain = {};  // of validation score, in its second half
};

// The path as it would be typed in a shell.
std::string shell_word(const std::string& path);

// One or two findings, each with its measurement and then a command on a line of its own.
std::string verdict_on(const Assessment& assessment, const Dataset& data, const FinishedRun& run);

// What the weights scored on the validation set.
struct Review {
  std::string headline, verdict;
  std::string sections;                  // in HTML
  std::optional<float> threshold = {};   // a detector's
  std::optional<int> sought_class = {};  // by a threshold between two classes
};

// review_of_mistakes() is for classes and boxes, and review_of_table() for tasks whose scores are a table. Both return
// nothing if they were told to stop.
std::optional<Review> review_of_mistakes(Engine& engine, const Dataset& data, const FinishedRun& run,
                                         const std::function<bool()>& should_stop);
std::optional<Review> review_of_table(Engine& engine, const Dataset& data, const FinishedRun& run,
                                      const std::function<bool()>& should_stop);

// For a run that held nothing out.
Review review_of_folds(const Scores& scores, const Task& task, const Dataset& data, const FinishedRun& run);

// The photos with the largest misses, each with its labels and with the answer.
std::string worst_photos(Predictor& predictor, const Split& split, const Names& names,
                         const std::vector<double>& misses, size_t most);
// All of them, the worst first.
std::string misses_csv(const Split& split, const std::vector<double>& misses);

std::string report_html(const std::string& title, const std::vector<StepRecord>& history, const Review& review,
                        const Dataset& data, const FinishedRun& run);

// A copy of the picture with the answer on it.
Bitmap drawn(const Task& task, const Bitmap& picture, const Answer& answer, const Names& names);

// Passes on samples of a run's first steps, as the network would see them, with their labels drawn.
void draw_samples(const Dataset& data, const Blueprint& blueprint, std::uint64_t seed, ThreadPool& pool,
                  const std::function<void(const Bitmap&, const std::string& name)>& save);

}  // namespace dusknet
