#include "tools/setup/data_check.h"

#include "engine/network/train_config.h"
#include "tools/data/holdout.h"
#include "tools/inference/evaluation.h"
#include "tools/model/open_model.h"
#include "tools/train/train_step.h"

namespace dusknet {

Dataset check_data(const std::string& path, const CheckOptions& wanted, Options options, const Progress& progress) {
  require_valid(data_fields<CheckOptions>(), wanted);
  std::vector<std::string> cfg_warnings;
  const Warn collect = [&](const std::string& warning) { cfg_warnings.push_back(warning); };
  std::optional<Blueprint> blueprint;
  options.on_warning = collect;
  if (!wanted.cfg.empty()) blueprint = read_blueprint(find_model(wanted.cfg, "", options), options);
  // Without a cfg, photos are decoded small, which finds the same faults.
  DataRequest request = blueprint ? request_for(*blueprint) : DataRequest{.needed = {64, 64}};
  request.splits = {kSplitNames.begin(), kSplitNames.end()};
  request.choices = data_choices(wanted);

  Dataset data = read_datasets(path, wanted.more_data, request);
  ThreadPool pool(options.threads);
  decode_all(data, 0, pool, progress);
  settle_validation(data);

  try {
    if (blueprint) blueprint = with_task(std::move(*blueprint), data.task());
    if (blueprint) blueprint->require_complete(options);
    if (blueprint) check_trainable(*blueprint, collect);
    if (blueprint && data.errors.empty()) make_task(*blueprint)->study(data.train);
  } catch (const Error& error) {
    data.errors.push_back(error);
  }
  data.warnings.insert(data.warnings.begin(), cfg_warnings.begin(), cfg_warnings.end());
  return data;
}

}  // namespace dusknet
