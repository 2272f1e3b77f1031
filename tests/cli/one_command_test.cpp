// `train DATA`, and the run's folder as the model.

#include <filesystem>
#include <nlohmann/json.hpp>

#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/escaping.h"
#include "tools/formats/files.h"
#include "tools/model/builtin_models.h"
#include "tools/tasks/task.h"
#include "tools/train/time_budget.h"

namespace dusknet {
namespace {

using nlohmann::json;

TEST_CASE("a folder of photos becomes a model that can be moved, scored, exported and trained further") {
  const Folder folder;
  folder.add_detector();
  folder.write("data/train/classes.txt", "<b>red</b>\ngreen & co\n");
  const Finished trained = folder.run("train data/train --weights none --size 64 --steps 2");
  CHECK_HAS(trained.err, "26 training, 6 validation images (it has no validation set, so 19% are held out)");
  CHECK_HAS(trained.err, "chose detect-small at 64x64");
  std::filesystem::rename(folder / "runs/train", folder / "sent");

  const Model model = Model::load(folder / "sent");
  CHECK((model.width() == 64 && model.names().at(1) == "green & co"));
  CHECK(model.suggested_threshold() == json::parse(folder.read("sent/run.json"))["threshold"].get<float>());
  CHECK(folder.output("predict sent data/valid --json") ==
        folder.output(formatted("predict sent/model.cfg sent/best.weights data/valid --json --thresh {}",
                                model.suggested_threshold())));
  const json classes = json::parse(folder.output("eval sent data/train --json"))["classes"];
  CHECK(classes[0]["truths"].get<int>() + classes[1]["truths"].get<int>() == 6);
  for (const char* words : {"info sent", "bench sent --runs 1", "export sent a.onnx"}) folder.output(words);
  const std::string report = folder.read("sent/report.html");
  CHECK((report.find("<b>") == std::string::npos && report.find("src=") == std::string::npos));
  CHECK_HAS(report, "&#60;b&#62;red");
  CHECK_HAS(report, "data:image/jpeg;base64,/9j/");

  folder.write("sent/classes.names", "Con\ncom3.\n");
  folder.output("predict sent data/valid/images/32.png --thresh 0.0001 --crops crops");
  for (const char* name : {"crops/_Con", "crops/com3_"}) CHECK(std::filesystem::exists(folder / name));

  folder.write("data/train/classes.txt", "red\ngreen\nblue\n");
  CHECK_HAS(folder.run("train data/train --weights sent --steps 1").err, "fresh layers: none\n");
  CHECK_HAS(folder.run("predict data data/valid").err, "is a folder with no .weights file");
}

TEST_CASE("the library picks the task from the data, and resumes from the folder alone") {
  const Folder folder;
  folder.add_classifier();
  const Options small{.width = 32, .height = 32};
  const TrainOptions stopped{
      .out = folder / "run", .weights = "none", .on_step = [](const TrainProgress&) { return false; }, .epochs = 4};
  CHECK(train(folder / "data", stopped, small).last_step == 4);
  CHECK(train(folder / "data", TrainOptions{.out = folder / "run", .resume = true}).step == 4);
  CHECK(Model::load(folder / "run").names() == std::vector<std::string>{"dark", "light"});
  CHECK_FAILS(train(folder / "data", TrainOptions{.out = folder / "b", .weights = "hf:nobody/nothing"}),
              "/nobody/nothing/resolve/main/model.safetensors and save it as ");
  CHECK_FAILS(train(folder / "data", TrainOptions{.out = folder / "b", .weights = "hf:../x"}), "hf:OWNER/NAME");
  CHECK_FAILS(train(folder / "data", TrainOptions{.out = folder / "b", .model = "large"}), "choose from detect-small");
}

TEST_CASE("the default detector is made trainable, learns on windows, and resumes exactly") {
  const Folder folder;
  folder.add_detector();
  // It stands in for YOLOX-Nano: no batch norm, and a head whose boxes and classes come from two branches.
  const std::string halve = "[conv] filters=16 size=3 stride=2 pad=1 activation=swish ",
                    branch = "[conv] filters=16 size=3 pad=1 activation=swish ";
  const std::string cfg = folder.write(
      "start.cfg",
      cfg_text(formatted(
          "[net] width=32 height=32 channels=3 {0}{0}{0}{1}[conv] filters=5 activation=linear [route] layers=2 "
          "{1}[conv] filters=3 activation=linear [route] layers=4,-1 [anchor_free] classes=3",
          halve, branch)));
  Network::from_file(cfg).save_weights(folder / "start.weights");
  make_folder(folder / "cache/dusknet");
  Model::load(cfg, folder / "start.weights", {.class_names = {"green", "dog", "cat"}})
      .export_onnx(folder / "cache/dusknet/yolox_nano.onnx");
  const auto use_cache = [&] { putenv(strdup(("XDG_CACHE_HOME=" + folder / "cache").c_str())); };
  const Finished whole =
      folder.wait(folder.start("train data --size 64 --window 48 --freeze 2 --steps 600 --out whole", "", use_cache));
  CHECK_HAS(whole.err, "chose yolox-nano at 64x64, trained on windows of 48x48, batch 4");
  CHECK_HAS(whole.err, "1 of the 2 classes keep their weights");
  for (const char* key : {"whiten_gradients=1", "fixed_statistics=1", "stopbackward=1", "loss=dynamic"})
    CHECK_HAS(folder.read("whole/model.cfg"), key);
  CHECK(json::parse(folder.output("eval whole data --json"))["map50"] > 0.9);

  const Options options{.width = 64, .height = 64};
  train(folder / "data",
        TrainOptions{.out = folder / "parts",
                     .weights = folder / "cache/dusknet/yolox_nano.onnx",
                     .steps = 600,
                     .on_step = [](const TrainProgress& progress) { return progress.step < 120; },
                     .window_width = 48,
                     .window_height = 48,
                     .freeze = 2},
        options);
  folder.output("train data --out parts --resume");
  CHECK(folder.read("parts/last.weights") == folder.read("whole/last.weights"));
}

TEST_CASE("scoring a model on the photos that it was trained on must be asked for") {
  const Folder folder;
  folder.add_detector();
  folder.output("train net.cfg data/train --out run --steps 1 --holdout 0");
  CHECK_HAS(folder.run("eval run data/train").err, "data/train: holds only photos that the model was trained on");
  CHECK(folder.run("eval run data/valid").err.find("trained on") == std::string::npos);
}

TEST_CASE("a run that was fitted into a time repeats from its own cfg") {
  const Folder folder;
  folder.add_modern_detector();
  std::string cfg = folder.read("net.cfg");  // whose own length must leave no trace
  folder.write("net.cfg", cfg.replace(cfg.find("max_batches=300"), 15, "max_batches=9000000"));
  folder.output("train net.cfg data --out timed --minutes .02");
  folder.output("train timed/model.cfg data --out again");
  CHECK(folder.read("timed/last.ckpt") == folder.read("again/last.ckpt"));
  CHECK_HAS(folder.read("timed/model.cfg"),
            formatted("max_batches={}\n", std::ranges::count(folder.read("timed/log.csv"), '\n') - 1));
  folder.add_detector();
  CHECK_HAS(folder.run("train net.cfg data --minutes 1").err, "'dusknet new' writes one");
}

TEST_CASE("a time budget leaves room for validations, and never changes a step that is done") {
  Schedule schedule{};
  schedule.hold = 0.5F;
  TimeBudget budget(1e7, 1 << 30, 100, 10);
  for (const double seconds : {9000, 5000, 1000, 1000}) budget.count_step(seconds);
  CHECK(budget.length(schedule, 4) == 4 + (10000 - 20) * 10 / 11);
  TimeBudget spent(0, 1 << 30, 100, 10);
  spent.count_step(1);
  CHECK(spent.length(schedule, 40) >= 80);
}

TEST_CASE("the size follows the photos' shape, the objects and the time, and the window the larger objects") {
  const auto chosen = [](Size photo, float side, double pixels = 8e8) {
    Dataset data;
    data.train.examples = {{.truths = {{0, {0.5F, 0.5F, side, side}}}, .size = photo}};
    return box_recipe().choose({}, data, pixels);
  };
  const Choices large = chosen({500, 500}, 0.6F), wide = chosen({1600, 400}, 0.07F),
                tiny = chosen({4000, 3000}, 0.006F);
  CHECK(large.size.width <= 320);
  CHECK(large.window == large.size);
  CHECK((wide.size.width > 3 * wide.size.height && wide.window.width < wide.size.width));
  CHECK((tiny.size.width >= 3000 && tiny.window.width <= 256));
  CHECK(chosen({1600, 400}, 0.07F, 64e8).size.width > wide.size.width);
  CHECK(chosen({500, 500}, 0.001F).size.width <= 672);
}

TEST_CASE("each built-in network is trainable as it stands, and the convolutional ones have only Darknet's sections") {
  for (const BuiltinModel& model : builtin_models()) {
    Warnings warnings;
    const Blueprint blueprint =
        Blueprint(NetworkSpec::parse(model.cfg, model.name, warnings.collect()), {.on_warning = warnings.collect()});
    CHECK((warnings.text.empty() && blueprint.training_notes().errors.empty() &&
           blueprint.is_detector() == (model.task == TaskKind::detect)));
    for (int i = 0; i < blueprint.size() && model.name != std::string("dinov2-small"); ++i)
      CHECK_HAS("convolutional route shortcut upsample yolo avgpool dropout softmax", blueprint.layer(i).kind);
  }
}

TEST_CASE("new writes the modern recipe, which learns in few steps, or Darknet's when asked") {
  const Folder folder;
  folder.add_detector("learning_rate=100");
  folder.output("new net.cfg data modern.cfg --steps 150");
  folder.output("train modern.cfg data");
  CHECK(json::parse(folder.output("eval runs/modern data --json"))["map50"] > 0.9);
  folder.output("new net.cfg data old.cfg --darknet-recipe");
  CHECK((folder.read("old.cfg").find("dynamic") == std::string::npos &&
         folder.read("old.cfg").find("adamw") == std::string::npos));
}

}  // namespace
}  // namespace dusknet
