#include "dusknet/train.h"

#include "tools/setup/run_request.h"

namespace dusknet {

TrainProgress train(const std::string& cfg_path, const std::string& data, const TrainOptions& run,
                    const Options& options) {
  return run_training({run, options, data, cfg_path});
}

TrainProgress train(const NetworkSpec& network, const std::string& data, const TrainOptions& run,
                    const Options& options) {
  return run_training({run, options, data, network.file, network});
}

TrainProgress train(const std::string& data, const TrainOptions& run, const Options& options) {
  return run_training({run, options, data});
}

}  // namespace dusknet
