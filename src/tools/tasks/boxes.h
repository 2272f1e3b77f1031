// A box and a class for each object. outlines.cpp builds on it.
#pragma once

#include "tools/data/augment/windows.h"
#include "tools/tasks/task.h"
#include "tools/vision/detections.h"

namespace dusknet {

class Detecting : public Task {
 public:
  using Task::Task;

  void check_keys(const Warn& warn) const override;
  float closest_zoom() const override { return blueprint_.training().random; }
  void study(const Split& training) override { windows_.emplace(training); }
  Targets draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                      const View& canvas) const override;
  Answer answer_in(const Targets& sample) const override;

  Answer read(const NetworkOutput& output, const PredictOptions& options) const override;
  void select(Answer& answer, const PredictOptions& options) const override;

  Metric metric() const override;
  std::unique_ptr<Meter> meter(const DetectionRules& rules) const override;
  std::string headline(const Scores& all, const Names& names) const override;
  std::string scores_text(const Scores& all, const Names& names) const override;
  nlohmann::ordered_json scores_json(const Scores& all, const Names& names) const override;
  void fill_in(Evaluation& result, const Scores& all) const override;

 protected:
  std::vector<OutlinedLabel> draw_objects_on(const View& canvas, const Split& split, int example,
                                             const Augmentation& options, Random random) const;
  // Those that pass the threshold and NMS, best first.
  std::vector<SlotDetection> find(const NetworkOutput& output, const PredictOptions& options) const;

 private:
  const HeadLayer& last_head() const { return blueprint_.head(blueprint_.heads().back()); }
  float nms_overlap(const PredictOptions& options) const {
    return options.nms_threshold.value_or(last_head().suppression.overlap);
  }

  std::optional<WindowSampler> windows_;
};

// For a detector that has [outlines].
std::unique_ptr<Task> make_outlining(const Blueprint& blueprint);

}  // namespace dusknet
