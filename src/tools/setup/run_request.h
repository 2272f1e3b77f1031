// All that a front passes on for a training run.
#pragma once

#include "tools/model/download.h"
#include "tools/train/loop.h"

namespace dusknet {

// What differs when a run is started in Darknet's spelling.
struct DarknetRun {
  DarknetNaming naming;
  bool clear, validate;
  DetectionRules rules;
};

struct RunRequest : TrainOptions {
  Options options;
  std::string data;
  std::string cfg = {};                     // empty for a network that is chosen for the data
  std::optional<NetworkSpec> network = {};  // that was built in code; `cfg` then only names it
  std::optional<DarknetRun> darknet = {};
  std::function<void(int done, int total)> on_reading = [](int, int) {};
  std::function<void(int done, int total)> on_keeping = [](int, int) {};  // the views of a frozen body

  Blueprint own_network(const Options& how) const {
    return network ? Blueprint(*network, how) : Blueprint::load(cfg, how);
  }

  std::vector<std::string> datasets() const {
    std::vector<std::string> all = more_data;
    all.insert(all.begin(), data);
    return all;
  }
};

// Checks it, and fills in its folder, every callback, and a resumed run's own cfg and way of reading its data.
RunRequest resolved(RunRequest request);

// The one way from a request to a finished run. The command and the library are thin fronts on it.

// Its progress is that of the last step. `step` and `last_step` are both 0 if it was stopped before it began.
struct RunOutcome : TrainProgress {
  std::string last_weights = {};
  std::string report = {};   // its path, once it is written
  bool did_nothing = false;  // a resumed run was at its end
};

RunOutcome run_training(const RunRequest& request, Communicator& ranks = single_rank());
// Draws samples of the run's first steps, in place of training.
void preview_training(const RunRequest& request,
                      const std::function<void(const Bitmap&, const std::string& name)>& save);

}  // namespace dusknet
