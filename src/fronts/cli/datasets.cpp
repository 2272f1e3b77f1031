#include "fronts/cli/datasets.h"

#include "engine/core/file.h"
#include "fronts/cli/console.h"
#include "tools/data/holdout.h"
#include "tools/data/image_cache.h"
#include "tools/data/layout/folders.h"

namespace dusknet {

void declare_data(Flags& flags, DataChoices& choices) {
  flags.on_number("--holdout", "The share of the images to validate on, where the dataset has no split",
                  {.least = 0, .most = 0.9}, [&](double share) {
                    choices.holdout = share;
                    choices.no_holdout = share == 0;
                  });
  flags.choice("--format", {kFormatWords.begin(), kFormatWords.end()},
               "The annotations to read, where there are several kinds",
               [&](int index) { choices.format = static_cast<Format>(index); });
  flags.flag("--background,!--no-background", choices.unlabelled_are_background,
             "Photos with no label file show nothing; by default they are left out, unless they are few");
}

bool is_dataset(const std::string& path) {
  const std::string ending = lower_extension(path);
  if (is_folder(path)) return !is_file(path + "/model.cfg");
  return ending == ".yaml" || ending == ".yml" || ending == ".json" || ending == ".data" || has_table_extension(path);
}

void declare_flip(Flags& flags, std::optional<bool>& flip) {
  flags.flag("--flip,!--no-flip", flip,
             "Mirror photos in training; by default only for a detector of one class, or as CFG says");
}

Dataset training_labels(const std::string& path, const DataChoices& choices, const Blueprint& blueprint,
                        const Hardware& hardware) {
  DataRequest request = request_for(blueprint);
  request.splits = {SplitName::train};
  request.classes = 0;
  request.choices = choices;
  Dataset data = read_datasets(path, {}, request);
  if (data.held_out > 0 || (blueprint.is_detector() && blueprint.letterbox())) {  // which needs their sizes
    ThreadPool pool(hardware.threads);
    ProgressBar bar("reading images");
    decode_all(data, 0, pool, std::ref(bar));
    settle_validation(data);
  }
  data.require_sound(warn);
  note(data.summary());
  return data;
}

}  // namespace dusknet
