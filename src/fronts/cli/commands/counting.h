// Tracks and counts for `predict`: its flags, its file of events, and its totals.
#pragma once

#include <fstream>

#include "fronts/cli/commands/command.h"
#include "fronts/cli/frames.h"

namespace dusknet {

class Counting {
 public:
  void declare(CLI::App& app);
  // Once the flags are read.
  void read();
  bool tracks() const { return track_; }

  // Starts new tracks and counts, for each video or series of images.
  void begin(float threshold);
  // Leaves only the objects that are in tracks.
  void follow(ImageResults& results);
  // Returns the totals in words; empty if nothing is counted.
  std::string end(const std::vector<std::string>& names);

 private:
  void write(const std::vector<CountEvent>& events, const std::vector<std::string>& names);

  bool track_ = false;
  std::vector<std::string> lines_, zones_;
  std::string events_path_, source_;
  CounterOptions options_;
  std::ofstream events_;
  std::optional<Tracker> tracker_;
  std::optional<Counter> counter_;
  std::int64_t frame_ = 0;
};

}  // namespace dusknet
