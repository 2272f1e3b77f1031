// Every file of a training run is written here.
#pragma once

#include "engine/core/file.h"
#include "tools/model/run_record.h"
#include "tools/train/trainer.h"

namespace dusknet {

// Darknet's backup folder is shared by its runs. Each begins its files' names with a prefix, keeps numbered weights
// and final.weights, and writes nothing that describes the model.
struct DarknetNaming {
  std::string prefix;
  int keep_every;
};

// What makes a run's folder a whole model.
struct RunDescription {
  std::string cfg_source;  // the user's own file, if the cfg is one
  std::vector<std::string> names;
  RunRecord record;
  RunPhotos photos;
};

class RunWriter {
 public:
  RunWriter(std::string folder, bool resumes, std::optional<DarknetNaming> darknet, Warn warn)
      : folder_(std::move(folder)), resumes_(resumes), darknet_(std::move(darknet)), warn_(std::move(warn)) {}

  const std::string& folder() const { return folder_; }
  std::string path(std::string_view name) const {
    return formatted("{}/{}{}", folder_, darknet_ ? darknet_->prefix : "", name);
  }
  const std::vector<StepRecord>& history() const { return log_.records; }

  // Refuses to start afresh over an earlier run, or to resume where there is none.
  void check() const;
  // Makes the folder, and keeps other runs out for as long as this object lives.
  void lock();
  // Takes over the checkpoint and the log that are there.
  void resume(Trainer& trainer);
  // Before the first step. A new run renames what an earlier one left, with a warning.
  void begin(const Trainer& trainer, RunDescription description);

  void log(const StepRecord& record);
  // For a step that was logged before it could be validated.
  void log_last_score(double score);
  // Whether the naming asks for this step's weights.
  bool keeps(int step) const { return darknet_ && step % darknet_->keep_every == 0; }
  void write_best(const Parameters& parameters, std::uint64_t images_seen) const;
  // All that resuming needs, from the trainer's latest snapshot.
  void save(const Trainer& trainer, bool is_last_step);
  // `threshold` is a detector's.
  void write_report(const std::string& html, std::optional<float> threshold, std::optional<int> sought_class);

 private:
  void write_log() const;
  void write_cfg(const Trainer& trainer);
  void set_aside(const std::vector<std::string>& names) const;
  void set_aside_earlier_run(int step) const;
  bool is_foreign(const std::string& name, std::string_view mark) const;

  std::string folder_;
  bool resumes_, cfg_written_ = false;
  std::optional<DarknetNaming> darknet_;
  Warn warn_;
  File lock_;
  RunDescription description_;
  Metric metric_ = {};
  Log log_;
};

}  // namespace dusknet
