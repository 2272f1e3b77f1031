// What a user may ask of a training run, and how it reports back.
#pragma once

#include "tools/model/download.h"
#include "tools/train/loop.h"

namespace dusknet {

// What differs when a run is started in Darknet's spelling.
struct DarknetRun {
  DarknetNaming naming;
  bool clear, validate;
};

struct RunRequest {
  std::string cfg;  // empty for a network that is chosen for the data
  std::string data, out;
  std::string weights, weights_cfg;  // the first is a file, a whole model, hf:OWNER/NAME, or "none"
  std::string normalization;         // that those weights' .onnx file expects
  Size size, window;
  int frozen_stride = 0;
  Hardware hardware;
  std::uint64_t seed = 0;
  LoopOptions loop;  // without a cfg, its `stop_at` is the length of a new run
  bool resume = false;
  int cache_mb = 1024;
  DataChoices choices;
  std::string model;  // a built-in one
  double minutes = 0, epochs = 0;
  std::optional<bool> flip;
  std::optional<DarknetRun> darknet;
  std::vector<std::string> more_data = {};  // that are joined to `data`

  std::vector<std::string> datasets() const {
    std::vector<std::string> all = more_data;
    all.insert(all.begin(), data);
    return all;
  }
};

// With its default folder, and with a resumed run's own cfg and way of reading its data.
RunRequest resolved(RunRequest request);

struct RunListener : LoopListener {
  std::function<void(int done, int total)> on_reading = [](int, int) {};
  Fetch fetch = nullptr;
};

}  // namespace dusknet
