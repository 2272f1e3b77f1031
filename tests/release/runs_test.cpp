// Run folders as release a0c33e5 left them: AdamW, averaged weights, a holdout, model.cfg and run.json.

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

}  // namespace
}  // namespace dusknet
