// Training, through the command.

#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "dusknet/dusknet.h"
#include "engine/formats/safetensors.h"
#include "support/folder.h"
#include "support/rig.h"

namespace dusknet {
namespace {

using nlohmann::json;

void wait_for(const Folder& folder, const std::string& name) {
  for (int i = 0; i < 60000 && !folder.has(name); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

TEST_CASE("a classifier learns, and the same seed gives the same weights") {
  const Folder folder;
  folder.add_classifier();
  for (const char* flags : {"--out a", "--out b", "--out c --seed 1"})
    folder.output(formatted("train net.cfg data {}", flags));
  CHECK(folder.read("a/last.weights") == folder.read("b/last.weights"));
  CHECK(folder.read("a/last.weights") != folder.read("c/last.weights"));
  CHECK(json::parse(folder.output("eval net.cfg a/best.weights data --json"))["top1"] == 1.0);
  CHECK_HAS(folder.output("predict net.cfg a/last.weights data/valid/light/17.png --top 1"), "  light");
  CHECK_HAS(folder.read("a/log.csv"), "\n40,");
  CHECK_HAS(folder.read("a/chart.svg"), "</svg>");
}

TEST_CASE("a detector learns") {
  const Folder folder;
  folder.add_detector("", "iou_loss=ciou iou_normalizer=.07");
  CHECK_HAS(folder.output("train net.cfg data"), "objectness");
  const json scores =
      json::parse(folder.output("eval net.cfg runs/net/best.weights data --json --coco-json coco.json"));
  CHECK(scores["map50"] > 0.9);
  CHECK(scores["classes"][1]["name"] == "green");
  CHECK(json::parse(folder.read("coco.json"))[0]["bbox"].size() == 4);
}

TEST_CASE("resuming gives the same bytes as never stopping") {
  const Folder folder;
  SUBCASE("SGD with mosaic and random sizes") {
    folder.add_detector("mosaic=1 subdivisions=2 hue=.1 max_batches=40", "random=1");
  }
  SUBCASE("the modern recipe") { folder.add_modern_detector("max_batches=40 whiten_gradients=1"); }
  SUBCASE("Adam with dropout and mixup") { folder.add_classifier("adam=1 mixup=1"); }
  SUBCASE("a layer that shares a frozen one's batch norm") {
    folder.add_classifier();
    const std::string layer = "[conv] filters=3 batch_normalize=1 activation=leaky";
    folder.write("net.cfg",
                 cfg_text(formatted("[net] width=12 height=12 channels=3 batch=8 max_batches=40 {0} {0} "
                                    "stopbackward=1 {0} share_index=0 [avgpool] [connected] output=2 [softmax]",
                                    layer)));
  }
  SUBCASE("layers that are wide enough for int16, one of them too uneven for it") {
    folder.add_classifier();
    // Layer 1 makes one channel a thousand times the size of the others, which later training need not keep.
    std::string means = "0", deviations = ".001";
    for (int channel = 1; channel < 32; ++channel) {
      means += ",0";
      deviations += ",1";
    }
    folder.write(
        "net.cfg",
        cfg_text(formatted(
            "[net] width=12 height=12 channels=3 batch=8 max_batches=40 max_crop=12 adam=1 "
            "[conv] filters=32 activation=leaky [conv] filters=32 activation=linear input_mean={} input_std={} "
            "[conv] filters=32 activation=linear input_mean={} input_std=1000{} [conv] filters=32 size=3 pad=1 "
            "batch_normalize=1 activation=leaky "
            "[avgpool] [connected] output=2 [softmax]",
            means, deviations, means, deviations.substr(4))));
  }
  folder.output("train net.cfg data --out whole");
  for (const char* flags : {"--steps 13", "--steps 27 --resume", "--resume"}) {
    const std::string log = folder.has("parts") ? folder.read("parts/log.csv") : "";
    folder.output(formatted("train net.cfg data --out parts {}", flags));
    CHECK(folder.read("parts/log.csv").starts_with(log));
  }
  folder.output("train net.cfg data --out often --validate-every 3 --save-every 2");
  CHECK(folder.read("often/last.weights") == folder.read("whole/last.weights"));
  // A stop's own score may have been the best, so only that may differ.
  CHECK(folder.read("whole/last.weights") == folder.read("parts/last.weights"));
  const Safetensors whole = read_safetensors(folder / "whole/last.ckpt"),
                    parts = read_safetensors(folder / "parts/last.ckpt");
  for (const auto& [name, tensor] : whole.tensors) CHECK(tensor.values == parts.tensors.at(name).values);
  CHECK(std::stod(parts.metadata.at("best_score")) >= std::stod(whole.metadata.at("best_score")));
}

TEST_CASE("a resumed run keeps the precision that it was given") {
  const Folder folder;
  folder.add_classifier();
  folder.write("net.cfg", cfg_text("[net] width=12 height=12 channels=3 batch=8 max_batches=6 max_crop=12 [conv] "
                                   "filters=32 [conv] filters=32 [avgpool] [connected] output=2 [softmax]"));
  folder.output("train net.cfg data --out whole --precision float32");
  folder.output("train net.cfg data --out parts --precision float32 --steps 3");
  folder.output("train net.cfg data --out parts --resume");
  CHECK(json::parse(folder.read("parts/run.json"))["precision"] == "float32");
  CHECK(folder.read("whole/last.weights") == folder.read("parts/last.weights"));
}

TEST_CASE("a run that never beats its starting weights says so") {
  const Folder folder;
  folder.add_classifier();
  CHECK(folder.run("train net.cfg data --out first").err.find("no step scored better") == std::string::npos);
  REQUIRE(json::parse(folder.output("eval first data --json"))["top1"] == 1);
  CHECK_HAS(folder.run("train net.cfg data --weights first --steps 2").err, "no step scored better");
}

TEST_CASE("saved statistics are those of the saved weights, however fast they have moved") {
  const Folder folder;
  folder.add_classifier();
  const Bitmap grey{12, 12, 3, false, std::vector<std::uint8_t>(432, 51)};
  for (int i = 0; i < 16; ++i) folder.write(formatted("data/train/{}/{}.png", i % 2 == 0 ? "dark" : "light", i), grey);
  folder.write(
      "net.cfg",
      cfg_text("[net] width=12 height=12 channels=3 batch=8 max_batches=20 learning_rate=.5 decay=.2 max_crop=12 "
               "[conv] filters=2 batch_normalize=1 activation=linear [avgpool] [softmax]"));
  folder.output("train net.cfg data --out run");
  Network network = Network::from_file(folder / "net.cfg");
  network.load_weights(folder / "run/last.weights");
  const Values weights = network.parameter("layers.0.weights").values;
  CHECK(network.parameter("layers.0.rolling_mean").values[0] ==
        doctest::Approx(0.2 * (weights[0] + weights[1] + weights[2])).epsilon(1e-4));
}

TEST_CASE("eval's floor and cap choose the boxes, and every image has its own id") {
  const Folder folder;
  folder.add_detector();
  folder.write("data/valid/images/032.png", noise(9, 9, 3, 1));
  folder.output("train net.cfg data --out run --steps 1");
  const auto boxes = [&](const char* flags) {
    folder.output(formatted("eval net.cfg run/last.weights data --coco-json c.json {}", flags));
    std::map<std::string, int> counts;
    for (const json& box : json::parse(folder.read("c.json"))) ++counts[box["image_id"].dump()];
    return counts;
  };
  CHECK(boxes("--min-score 1").empty());
  const std::map<std::string, int> counts = boxes("--min-score 0 --max-boxes 3");
  CHECK(counts.size() == 9);
  for (const auto& [id, count] : counts) CHECK(count == 3);
}

TEST_CASE("a run survives signals, and its checkpoint loads after kill -9") {
  const Folder folder;
  folder.add_classifier("max_batches=1000000");
  const int first = folder.start("train net.cfg data --out run");
  wait_for(folder, "run/last.ckpt");
  kill(first, SIGTERM);
  CHECK_HAS(folder.wait(first).err, "stopped and saved at step");
  Random random = seeded(1);
  for (int i = 0; i < 50; ++i) {
    const int process = folder.start("train net.cfg data --out run --resume --save-every 1");
    std::this_thread::sleep_for(std::chrono::microseconds(random.below(50000)));
    kill(process, SIGKILL);
    CHECK(folder.wait(process).status == -SIGKILL);
    folder.output("train net.cfg data --out run --resume --steps 1");
  }
}

TEST_CASE("an earlier run is never overwritten or mixed with another network") {
  const Folder folder;
  folder.add_classifier();
  folder.output("train net.cfg data --out run --steps 2");
  const std::string saved = folder.read("run/last.ckpt");
  CHECK_HAS(folder.run("train net.cfg data --out run").err, "holds an earlier run");
  std::string cfg = folder.read("net.cfg");
  folder.write("other.cfg", cfg.replace(cfg.find("leaky"), 5, "swish"));
  CHECK_HAS(folder.run("train other.cfg data --out run --resume").err, "is from another network");
  folder.add_classifier("learning_rate=1e30");
  const Finished diverged = folder.run("train net.cfg data --out run --resume");
  CHECK(diverged.status == 1);
  CHECK_HAS(diverged.err, "not finite at step");
  CHECK(folder.read("run/last.ckpt") == saved);
  CHECK_HAS(folder.run("train net.cfg data --out net.cfg/run").err, "cannot create this folder");
}

TEST_CASE("check lists every problem, and train refuses them before its first step") {
  const Folder folder;
  folder.add_detector();
  CHECK_HAS(folder.output("check net.cfg data"), "errors: 0, warnings: 0");
  folder.write("data/train/labels/1.txt", "0 .5 .5 .1 .1\n7 .5 .5 .1 .1");
  folder.write("data/valid/images/33.png", "");
  const Finished checked = folder.run("check net.cfg data --json"), trained = folder.run("train net.cfg data");
  CHECK((checked.status == 1 && trained.status == 1 && !folder.has("runs/net/last.ckpt")));
  CHECK(json::parse(checked.out)["errors"].size() == 2);
  CHECK_HAS(trained.err, "labels/1.txt:2: class 7");
  CHECK_HAS(trained.err, "images/33.png: ");
}

TEST_CASE("new fits a cfg to the data, and fine-tuning says which layers are fresh") {
  const Folder folder;
  folder.add_detector();
  folder.output("train net.cfg data --out old --steps 1");
  folder.write("data/colours.names", "red\ngreen\nblue\n");
  CHECK_HAS(folder.run("train net.cfg data").err, "'dusknet new'");
  folder.output("new net.cfg data three.cfg");
  CHECK_HAS(folder.read("three.cfg"), "filters=8\n");
  CHECK_HAS(folder.read("three.cfg"), "anchors=13,13\n");
  CHECK(folder.output("anchors net.cfg data") == "anchors=13,13\n");
  folder.output("partial net.cfg old/last.weights first.weights 2");
  CHECK_HAS(folder.run("train three.cfg data --out a --steps 1 --weights first.weights").err, "fresh layers: 2-3\n");
  CHECK_HAS(folder.run("train three.cfg data --out b --steps 1 --weights old/last.weights --weights-cfg net.cfg").err,
            "2 of the 3 classes keep their weights");
  folder.output("train three.cfg data --preview shown");
  CHECK(folder.has("shown/step3_7.png"));
}

}  // namespace
}  // namespace dusknet
