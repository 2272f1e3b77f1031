// What a run is taught, and the numbers that it is given, with no option set.

#include <nlohmann/json.hpp>

#include "support/folder.h"
#include "tools/formats/files.h"
#include "tools/formats/sha256.h"
#include "tools/model/download.h"
#include "tools/train/time_budget.h"
#include "tools/vision/metrics.h"

namespace dusknet {
namespace {

using nlohmann::json;
namespace fs = std::filesystem;

json scores_of(const Folder& folder, const std::string& words) {
  return json::parse(folder.output("eval --json " + words));
}

TEST_CASE("photos are mirrored only for a detector of one class, or when asked") {
  const Folder folder;
  folder.add_detector();
  const auto flips = [&](const std::string& words) {
    fs::remove_all(folder / "run");
    folder.output("train data --model detect-small --weights none --size 64 --steps 1 --out run" + words);
    return folder.read("run/model.cfg").find("flip=1") != std::string::npos;
  };
  CHECK((!flips("") && flips(" --flip")));
}

TEST_CASE("a built-in classifier sees the ends of a wide photo") {
  const Folder folder;
  folder.add_classifier();
  folder.output("train data --model classify-small --weights none --size 64 --steps 2 --out run");
  Bitmap photo = noise(320, 180, 3, 1);
  folder.write("a.png", photo);
  for (size_t row = 0; row < 180; ++row) std::fill_n(&photo.bytes[row * photo.row_bytes()], 120, 255);
  folder.write("b.png", photo);
  const json frames = json::parse(folder.output("predict run a.png b.png --json"));
  CHECK(frames[0]["objects"] != frames[1]["objects"]);
}

// The detector's data as other/, with its two classes swapped and named so.
void add_swapped_data(const Folder& folder, const char* names) {
  fs::remove_all(folder / "other");
  fs::copy(folder / "data", folder / "other", fs::copy_options::recursive);
  folder.write("other/colours.names", names);
  for (int i = 0; i < 40; ++i) {
    const std::string file = formatted("other/{}/labels/{}.txt", i < 32 ? "train" : "valid", i);
    folder.write(file, folder.read(file).replace(0, 1, i % 2 == 0 ? "1" : "0"));
  }
}

TEST_CASE("classes are scored, and carried into a new run, by name") {
  const Folder folder;
  folder.add_modern_detector("max_batches=100");
  folder.output("train net.cfg data --out run");
  const double map = scores_of(folder, "run data")["map50"];
  REQUIRE(map > 0.9);
  CHECK(folder.output("eval run data").find("map50_darknet") == std::string::npos);

  add_swapped_data(folder, "Green\nRED\nblue\n");
  CHECK(scores_of(folder, "run other")["map50"] == map);
  CHECK_HAS(folder.run("eval run other").err, "has [blue], which the model lacks");
  CHECK_HAS(folder.run("train other --weights run --out more --steps 3").err, "2 of the 3 classes keep their weights");
  CHECK(scores_of(folder, "more/model.cfg more/last.weights other")["map50"] > map - 0.05);
  CHECK_HAS(folder.read("more/model.cfg"), "anchors=12,12");
  CHECK_HAS(folder.run("train other --weights run --model detect-medium").err, "is another network");

  add_swapped_data(folder, "lime\nrose\n");
  CHECK_HAS(folder.run("eval run other").err, "error: other: has the classes [lime, rose]");
}

TEST_CASE("eval knows the photos that a run has learnt from, under any name") {
  const Folder folder;
  folder.add_classifier();
  folder.output("train net.cfg data/train --holdout .25 --steps 2 --out run");
  for (int i = 0; i < 24; ++i) {
    const char* kind = i % 2 == 0 ? "dark" : "light";
    folder.write(formatted("all/{}/renamed{}.png", kind, 99 - i),
                 folder.read(formatted("data/{}/{}/{}.png", i < 16 ? "train" : "valid", kind, i)));
  }
  CHECK((scores_of(folder, "run all")["images"] == 12 &&
         scores_of(folder, "run data/train --split train")["images"] == 12));
  CHECK_HAS(folder.run("eval run all").err, "12 photos that the model was trained on are left out");
  // A run that continues it validates on none of them.
  folder.output("train all --weights run --steps 1 --out more");
  const json photos = json::parse(folder.read("more/photos.json"));
  CHECK(photos["earlier"].size() == 12);
  for (const json& photo : photos["valid"]) CHECK(std::ranges::count(photos["earlier"], photo) == 0);
}

TEST_CASE("near copies of training photos are not scored, in any split") {
  const Folder folder;
  folder.add_classifier();
  const auto copy = [&](const char* split, int photo) {
    const char* kind = photo % 2 == 0 ? "dark" : "light";
    folder.write(formatted("data/{}/{}/copy.png", split, kind),
                 folder.read(formatted("data/train/{}/{}.png", kind, photo)) + ' ');
  };
  copy("valid", 0);
  copy("test", 1);
  folder.write("data/test/dark/new.png", noise(12, 12, 3, 99));
  CHECK_HAS(folder.run("train net.cfg data --steps 2 --out run").err,
            "1 photos are nearly the same as training ones, and are not scored");
  CHECK((scores_of(folder, "run data")["images"] == 8 &&
         scores_of(folder, "run data --keep-near-copies")["images"] == 9));
  CHECK(scores_of(folder, "run data --split test")["images"] == 1);
  folder.output("train net.cfg data --out run --resume");
  CHECK_HAS(folder.read("run/report.html"), "--keep-near-copies");
}

TEST_CASE("a run knows its photos and their near copies, though the training set is gone") {
  const Folder folder;
  folder.add_classifier();
  folder.output("train net.cfg data --steps 2 --out run");
  fs::rename(folder / "data/train", folder / "learnt");
  fs::rename(folder / "data/valid", folder / "data/train");
  const auto score_next_run = [&] {
    fs::remove_all(folder / "more");
    folder.output("train data --weights run --steps 1 --out more");
    return json::parse(folder.read("more/photos.json"));
  };
  fs::copy(folder / "learnt", folder / "data/valid", fs::copy_options::recursive);
  CHECK(score_next_run()["valid"].empty());

  folder.write("data/valid/dark/copy.png", folder.read("learnt/dark/0.png") + ' ');
  folder.write("data/valid/dark/new.png", noise(12, 12, 3, 99));
  CHECK(score_next_run()["leaks"].size() == 1);
  CHECK((scores_of(folder, "run data")["images"] == 1 && scores_of(folder, "more data")["images"] == 1));
}

TEST_CASE("test/ chooses nothing, and a continued run keeps the earlier one's holdout") {
  const Folder folder;
  folder.add_classifier();
  fs::rename(folder / "data/valid", folder / "data/test");
  CHECK_HAS(folder.run("train net.cfg data --steps 2 --out run").err, "12 training, 4 validation images");
  CHECK(scores_of(folder, "run data")["images"] == 8);
  for (int i = 0; i < 40; ++i)
    folder.write(formatted("data/train/{}/new{}.png", i % 2 == 0 ? "dark" : "light", i), noise(12, 12, 3, 100 + i));
  CHECK_HAS(folder.run("train data --weights run --steps 2 --out more").err, "the starting weights' top1 is");
  const json held = json::parse(folder.read("more/photos.json"))["valid"],
             before = json::parse(folder.read("run/photos.json"))["valid"];
  for (const json& photo : before) CHECK(std::ranges::count(held, photo) == 1);
}

TEST_CASE("a tile keeps every confident object, however many") {
  const Folder folder;
  // With no weights but the biases, each of the 24 x 24 cells holds a small, sure box of its own.
  folder.write("net.cfg",
               "[net]\nwidth=48\nheight=48\nchannels=1\n[convolutional]\nfilters=6\nstride=2\nactivation=linear\n"
               "[yolo]\nclasses=1\nanchors=2,2\n");
  const float numbers[] = {0, 0, 0, 0, 9, 9, 0, 0, 0, 0, 0, 0};
  const std::int32_t header[] = {0, 2, 5, 0, 0};
  folder.write("net.weights", std::string(reinterpret_cast<const char*>(header), sizeof header) +
                                  std::string(reinterpret_cast<const char*>(numbers), sizeof numbers));
  folder.write("a.png", noise(48, 48, 1, 1));
  CHECK(json::parse(folder.output("predict net.cfg net.weights a.png --json --tile 48"))[0]["objects"].size() == 576);
}

TEST_CASE("--resume notices a changed label") {
  const Folder folder;
  folder.add_modern_detector();
  folder.output("train net.cfg data --steps 2 --out run");
  folder.write("data/train/labels/0.txt", folder.read("data/train/labels/0.txt") + "\r\n");
  folder.output("train data --out run --resume --steps 3");
  folder.write("data/train/labels/0.txt", "0 .5 .5 .3 .3");
  CHECK_HAS(folder.run("train data --out run --resume").err, "has other labels");
}

TEST_CASE("a perfect model scores 1 on 400 objects, and a useless one suggests no threshold") {
  std::vector<Label> truths;
  std::vector<OutlinedObject> right, guessed;
  for (int i = 0; i < 400; ++i) {
    const Cell at = Shape{1, 1, 20, 20}.cell(i);
    const Box box{(static_cast<float>(at.x) + 0.5F) / 20, (static_cast<float>(at.y) + 0.5F) / 20, 0.04F, 0.04F};
    truths.push_back({0, box});
    right.push_back({{0, 0.9F, box}});
    guessed.push_back({{i % 50 == 0 ? 0 : 1, 0.02F - static_cast<float>(i) * 1e-5F, box}});
  }
  DetectionMeter perfect(2, {}), useless(2, {});
  perfect.add(right, truths);
  useless.add(guessed, truths);
  CHECK(perfect.scores().map50 == doctest::Approx(1));
  CHECK(useless.scores().best_threshold == 0.25F);
}

TEST_CASE("a pause or a busy moment does not shorten a timed run") {
  const Schedule schedule{.hold = 0.5F, .max_batches = 1000};
  for (const int slow_steps : {1, 4}) {
    TimeBudget budget(1e6, 1 << 30, 200, 0);
    for (int step = 1; step <= 14; ++step) budget.count_step(step > 14 - slow_steps ? 1e5 : 1e3);
    CHECK(budget.length(schedule, 14) > 800);
  }
}

TEST_CASE("best.weights heeds the last score, and the starting one") {
  const Folder folder;
  folder.add_modern_detector();
  folder.output("train net.cfg data --out run --steps 70 --validate-every 40");
  CHECK(folder.read("run/best.weights") == folder.read("run/last.weights"));
  std::string cfg = folder.read("net.cfg");
  folder.write("rough.cfg", cfg.insert(cfg.find("width"), "learning_rate=1\nburn_in=0\n"));
  folder.output("train rough.cfg data --weights run --out worse --steps 3");
  CHECK(scores_of(folder, "worse data")["map50_95"] == scores_of(folder, "run data")["map50_95"]);
}

TEST_CASE("--resume takes only the run's own data and size, and leaves a finished run alone") {
  const Folder folder;
  folder.add_classifier("max_batches=4");
  folder.output("train net.cfg data/train --holdout .25 --out run --steps 2");
  CHECK_HAS(folder.run("train data/valid --out run --resume").err, "is not the data that run was trained on");
  CHECK_HAS(folder.run("train data/train --out run --resume --size 24").err, "was trained at 12x12");
  fs::remove(folder / "run/run.json");
  CHECK_HAS(folder.run("train data/train --out run --resume").err, "12 training, 4 validation");

  const auto written = [&] {
    std::map<std::string, fs::file_time_type> times;
    for (const auto& entry : fs::directory_iterator(folder / "run"))
      times[entry.path().string()] = entry.last_write_time();
    return times;
  };
  const auto before = written();
  CHECK_HAS(folder.run("train data/train --out run --resume").err, "--weights RUN --out NEW");
  CHECK((written() == before));
}

TEST_CASE("a pinned download is checked, and fetched again when it is damaged") {
  CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(sha256(std::string(1'000'000, 'a')) == "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
  const Folder folder;
  const RemoteFile file{.address = "https://me:p%40ss@hub/a", .path = folder / "a", .sha256 = sha256("abc")};
  std::string body = "abc";
  int fetches = 0;
  const Downloader downloader{.fetch = [&](const Download& download) {
    CHECK((download.address == "https://hub/a" && download.authorization == "Basic bWU6cEBzcw=="));
    write_file(download.path, body);
    ++fetches;
    return 200;
  }};
  const auto any = [](const std::string& path) {
    if (file_holds(path, "ab0")) throw Error(ErrorKind::weights, "is damaged");
  };
  for (const char* cached : {"ab0", "abc"}) {
    folder.write("a", cached);
    CHECK(read_file(downloader.on_disk(file, any), 9) == "abc");
  }
  folder.write("a", "own");  // of the published length
  CHECK((read_file(downloader.on_disk(file, any), 9) == "own" && fetches == 1 && folder.read("a.unreadable") == "ab0"));
  folder.write("a", body = "ab0");
  CHECK_FAILS(downloader.on_disk(file, any), "is not that file, or is not whole); download https://hub/a and");
}

}  // namespace
}  // namespace dusknet
