// Run folders as releases left them. From a0c33e5: AdamW, averaged weights, a holdout, model.cfg and run.json. From
// 32f64df: photos.json, windows, whitening, numbers and masks.

#include "release/recorded.h"

namespace dusknet {
namespace {

using nlohmann::json;

// data/train has no split, and run/ was trained on three quarters of it for 30 steps.
void add_stored_run(const Folder& folder, bool detector) {
  if (detector) {
    folder.add_modern_detector();
    folder.write("data/train/colours.names", folder.read("data/colours.names"));
  } else {
    folder.add_classifier("optimizer=adamw learning_rate=.01 clip_norm=5 ema_decay=.99 policy=cosine cosine_hold=.3");
  }
  std::filesystem::rename(folder / "data/train", folder / "photos");
  const std::string stored =
      formatted("{}/tests/release/folders/{}-adamw", DUSKNET_SOURCE, detector ? "detector" : "classifier");
  if (released_command() != nullptr && !is_folder(stored))
    folder.output(formatted("train net.cfg photos --holdout 0.25 --steps 30 --seed 3 --out {}", stored));
  std::filesystem::copy(stored, folder / "run");
}

TEST_CASE("stored runs open, score the same and resume") {
  Recorded recorded("runs");
  for (const bool detector : {true, false}) {
    const std::string name = detector ? "detector" : "classifier";
    const Folder folder;
    add_stored_run(folder, detector);
    const std::string photo = detector ? "data/valid/images/33.png" : "data/valid/light/17.png";
    recorded.check(name + " predict", json::parse(folder.output(formatted("predict run {} --json", photo))));
    recorded.check(name + " eval", json::parse(folder.output("eval run photos --json")));
    folder.output("train photos --out run --resume --steps 33");
    recorded.check(name + " resume", checkpoint_digest(folder / "run/last.ckpt"));
    CHECK(std::ranges::count(folder.read("run/log.csv"), '\n') == 34);
  }
}

struct StoredTaskRun {
  const char *name, *data, *photo;
  void (Folder::*add)(const std::string& net_keys) const;
  const char* net_keys = "";
};

TEST_CASE("stored runs on windows, numbers and masks open, score the same and resume") {
  constexpr StoredTaskRun kRuns[] = {
      {.name = "detector-windows",
       .data = "data/train",
       .photo = "data/valid/images/33.png",
       .add = &Folder::add_modern_detector,
       .net_keys = "letter_box=1 window_width=24 window_height=24 whiten_gradients=1"},
      {.name = "numbers", .data = "data", .photo = "data/images/7.png", .add = &Folder::add_regressor},
      {.name = "masks", .data = "data", .photo = "data/images/7.png", .add = &Folder::add_segmenter}};
  Recorded recorded("task_runs");
  for (const StoredTaskRun& run : kRuns) {
    const Folder folder;
    (folder.*run.add)(run.net_keys);
    const std::string name = run.name, stored = DUSKNET_SOURCE "/tests/release/folders/" + name;
    // In float32, so that every processor gives the same figures.
    if (released_command() != nullptr && !is_folder(stored))
      folder.output(formatted("train net.cfg {} --holdout 0.25 --steps 60 --seed 3 --precision float32 --out {}",
                              run.data, stored));
    std::filesystem::copy(stored, folder / "run");
    CHECK(folder.has("run/photos.json"));

    const auto check_json = [&](const std::string& key, const std::string& words) {
      recorded.check(name + key, json::parse(folder.output(words + " --json --precision float32")));
    };
    check_json(" predict", formatted("predict run {} --thresh 0.1", run.photo));
    check_json(" eval", formatted("eval run {}", run.data));
    folder.output(formatted("train {} --out run --resume --steps 65", run.data));
    recorded.check(name + " resume", checkpoint_digest(folder / "run/last.ckpt"));
    CHECK(std::ranges::count(folder.read("run/log.csv"), '\n') == 66);
  }
}

}  // namespace
}  // namespace dusknet
