// The release's flags, JSON and run folders.

#include "engine/core/text.h"
#include "release/recorded.h"
#include "support/rig.h"
#include "tools/formats/npy.h"

namespace dusknet {
namespace {

using nlohmann::json;

struct ReleasedRun {
  const char *name, *keys;
  bool detector;
};

constexpr ReleasedRun kReleasedRuns[] = {{"detector-sgd", "mosaic=1", true},
                                         {"detector-adam", "adam=1 eps=.01", true},
                                         {"classifier-sgd", "mixup=1", false},
                                         {"classifier-adam", "adam=1 eps=.01 learning_rate=.01", false}};

// net.cfg, data/, and in run/ the folder that the release left after 30 steps.
void add_released_run(const Folder& folder, const ReleasedRun& run) {
  run.detector ? folder.add_detector(run.keys) : folder.add_classifier(run.keys);
  const std::string stored = formatted("{}/tests/release/folders/{}", DUSKNET_SOURCE, run.name);
  if (released_command() != nullptr && !is_folder(stored))
    folder.output(formatted("train net.cfg data --steps 30 --seed 3 --out {}", stored));
  std::filesystem::copy(stored, folder / "run");
}

TEST_CASE("the release's run folders resume to its weights") {
  Recorded recorded("resumed");
  for (const ReleasedRun& run : kReleasedRuns) {
    const Folder folder;
    add_released_run(folder, run);
    folder.output("train net.cfg data --out run --resume --steps 33");
    recorded.check(run.name, checkpoint_digest(folder / "run/last.ckpt"));
    CHECK(std::ranges::count(folder.read("run/log.csv"), '\n') == 34);
  }
}

TEST_CASE("the release's flags are all there") {
  const Folder folder;
  const std::pair<const char*, const char*> released[] = {
      {"predict", "thresh nms letterbox no-letterbox names json top draw save-labels"},
      {"eval", "thresh nms letterbox no-letterbox names json coco-json"},
      {"train", "weights weights-cfg out steps seed resume validate-every save-every cache preview"},
      {"check", "json"},
      {"new", "steps"},
      {"anchors", "help"},
      {"partial", "help"},
      {"info", "json"},
      {"forward", "input out layers"},
      {"export", "raw"},
      {"bench", "train batch runs profile isa json"}};
  for (const auto& [command, own] : released) {
    const std::string help = folder.output(formatted("{} --help", command)),
                      flags = formatted("{} size device precision threads", own);
    const std::vector<std::string_view> words = split(help, " ,{=[\n");
    for (const std::string_view flag : split(flags, " ")) {
      const std::string name = formatted("--{}", flag), context = formatted("{} {}", command, name);
      CHECK_MESSAGE(std::ranges::count(words, name) > 0, context);
    }
  }
}

// The words of a text, with the numbers among them as numbers.
json words_of(const std::string& text) {
  json words = json::array();
  for (const std::string_view word : split(text, " \t\n,()%=")) {
    if (!word.empty()) words.push_back(parse_number(word) ? json(*parse_number(word)) : json(std::string(word)));
  }
  return words;
}

TEST_CASE("the release's flags and JSON keep their meaning") {
  Recorded recorded("commands");
  for (const ReleasedRun& run : {kReleasedRuns[0], kReleasedRuns[2]}) {
    const Folder folder;
    add_released_run(folder, run);
    folder.write("wide.png", noise(50, 20, 3, 1));
    folder.write("other.names", "one\ntwo\n");
    folder.write("set.data", formatted("classes=2\ntrain=data/train\nvalid=data/valid\nnames={}\n",
                                       run.detector ? "other.names" : "run/classes.names"));
    const auto check = [&](const std::string& words, const json& found) {
      recorded.check(formatted("{}: {}", run.name, words), found);
    };
    const auto check_json = [&](const std::string& words) { check(words, json::parse(folder.output(words))); };
    const auto check_file = [&](const std::string& words, const char* file) {
      folder.output(words);
      check(words, words_of(folder.read(file)));
    };
    for (const char* flags : {"", " --size 16x24 --names other.names --top 1", " --letterbox --nms 0.1"}) {
      check_json(formatted("predict net.cfg run/last.weights wide.png --json --thresh 0.05{}", flags));
      check_json(formatted("eval net.cfg run/last.weights data --json --thresh 0.1{}",
                           std::string(flags).substr(0, std::string(flags).find(" --top"))));
    }
    check_json("check net.cfg data --json");
    json info = json::parse(folder.output("info net.cfg --json --size 16x8"));
    for (const char* key : {"inference_bytes", "training_bytes"}) info[key] = info.at(key) > 0;
    check("info", info);
    json timed = json::parse(folder.output("bench net.cfg --json --train --batch 3 --runs 1 --threads 1 --profile"));
    for (const char* key : {"median_ms", "min_ms", "isa"}) timed[key] = timed.at(key).type_name();
    timed["layers"] = timed["layers"][0];
    for (const char* key : {"ms", "gflops"}) timed["layers"][key] = timed["layers"].at(key).type_name();
    check("bench", timed);

    write_npy(folder / "x.npy", {{1, 3, 4, 2}, random_values(24, 1)});
    folder.output("forward net.cfg run/last.weights --input x.npy --out y --layers 0");
    check("forward", read_npy(folder / "y/0.npy").values);
    folder.output("partial net.cfg run/last.weights first.weights 1");
    check("partial", folder.read("first.weights").size());
    folder.output("train net.cfg data --out tuned --weights first.weights --seed 5 --steps 2");
    check("train --weights", checkpoint_digest(folder / "tuned/last.ckpt"));
    if (!run.detector) {
      check("classifier valid", words_of(folder.output("classifier valid set.data net.cfg run/last.weights -t 2")));
      continue;
    }
    check("anchors", words_of(folder.output("anchors net.cfg data --size 64x32")));
    check_file("predict net.cfg run/last.weights wide.png --thresh 0.05 --save-labels labels",
               "labels/labels/wide.txt");
    check_file("detector calc_anchors set.data -num_of_clusters 1 -width 100 -height 50", "anchors.txt");
    check("detector map", words_of(folder.output("detector map set.data net.cfg run/last.weights -thresh 0.1 "
                                                 "-iou_thresh 0.3 -points 11")));
    folder.output("detector test set.data net.cfg run/last.weights wide.png -thresh 0.05 -letter_box -out r.json");
    check("detector test", json::parse(folder.read("r.json")));
    folder.output("eval net.cfg run/last.weights data --coco-json coco.json");
    check("--coco-json", json::parse(folder.read("coco.json"))[0]);
  }
}

}  // namespace
}  // namespace dusknet
