// A frozen body that runs once, rare classes, and what objects can teach besides a detector.

#include <cmath>
#include <filesystem>

#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/json.h"
#include "tools/inference/predictor.h"
#include "tools/model/builtin_models.h"
#include "tools/tasks/heads.h"
#include "tools/vision/mask.h"

namespace dusknet {
namespace {

// Random filters are enough of a body for colours. The head reads two of its layers, one of them through a wider
// tensor.
void add_kept_network(const Folder& folder, const std::string& net_keys, const std::string& end) {
  folder.write(
      "net.cfg",
      cfg_text(formatted(
          "[net] {} width=20 height=20 channels=3 batch=8 max_batches=200 optimizer=adamw learning_rate=.03 "
          "center_crop=0 "
          "max_ratio=1.2 kept_views=3 [conv] filters=8 activation=leaky [conv] filters=8 size=3 pad=1 activation=leaky "
          "stopbackward=1 [route] layers=0,1 [conv] filters=8 activation=leaky {}",
          net_keys, end)));
}

constexpr const char* kTwoClasses = "[avgpool] [connected] output=2 activation=linear [softmax]";

Json evaluated(const Folder& folder, const std::string& words) {
  return Json::parse(folder.output("eval " + words + " --json"));
}

TEST_CASE("kept outputs give what the whole network gives") {
  TestNetwork net(
      {{1, 3, 9, 7},
       "kept_views=1 [conv] filters=5 [route] layers=0 groups=5 [conv] filters=4 size=3 pad=1 stopbackward=1 "
       "[route] layers=1,0,2 [conv] filters=3 activation=linear [avgpool] [cost]"});
  REQUIRE(net.blueprint.kept_layers() == std::vector{0, 1, 2});
  KeptOutputs kept(net.parameters);
  Predictor whole(net.parameters), head(net.parameters, &kept);
  const std::array images{whole.prepare(noise(7, 9, 3, 1), {}), whole.prepare(noise(7, 9, 3, 2, 0, 50), {})};
  whole.run(images);
  for (int turn = 0; turn < 2; ++turn) {
    head.run(images);
    for (const int image : {0, 1})
      CHECK(head.answer(image, {}).objects[2].score ==
            doctest::Approx(whole.answer(image, {}).objects[2].score).epsilon(1e-4));
  }
  CHECK(kept.of(net.input, images[0].values) == kept.of(net.input, images[0].values));
}

TEST_CASE("a run on kept views learns, resumes exactly, and scores as eval does") {
  const Folder folder;
  folder.add_classifier();
  add_kept_network(folder, "", kTwoClasses);
  CHECK_HAS(folder.run("train net.cfg data --out whole").err, "best weights: top1 1.000");
  CHECK(evaluated(folder, "whole data")["top1"] == 1);
  folder.output("train net.cfg data --out parts --steps 70");
  folder.output("train data --out parts --resume");
  CHECK(folder.read("parts/last.weights") == folder.read("whole/last.weights"));
  CHECK_HAS(folder.run("train net.cfg data --out other --views 2").err, "kept_views");
  folder.add_classifier("kept_views=2");
  CHECK_HAS(folder.run("train net.cfg data --out other").err, "kept_views needs frozen layers");
}

TEST_CASE("cross-validation scores each photo by a model that has not seen it") {
  const Folder folder;
  // Each photo has a colour of its own. The first set's classes follow it, and the second's are by lot.
  for (int i = 0; i < 40; ++i) {
    Bitmap photo = noise(14, 13, 3, i, 0, 30);
    const Values colour = random_values(3, i, 0, 220);
    for (size_t at = 0; at < photo.bytes.size(); ++at) photo.bytes[at] += static_cast<std::uint8_t>(colour[at % 3]);
    folder.write(formatted("sense/{}/{}.png", colour[0] > 110 ? "red" : "other", i), photo);
    folder.write(formatted("lots/{}/{}.png", i % 2 == 0 ? "a" : "b", i), photo);
  }
  add_kept_network(folder, "folds=4", kTwoClasses);
  const auto cross_validated = [&](const std::string& data) {
    const std::string said = folder.run(formatted("train net.cfg {0} --holdout 0 --out runs/{0}", data)).err;
    CHECK_HAS(said, "Each of the 40 photos");
    return std::stod(said.substr(said.find("cross-validated: top1") + 21));
  };
  CHECK(cross_validated("sense") > 0.8);
  CHECK(cross_validated("lots") < 0.7);
  CHECK(folder.run("train net.cfg lots --holdout 0 --weights runs/lots --out again").err.find("cross-validated") ==
        std::string::npos);
  CHECK(evaluated(folder, "runs/sense sense --split train")["images"] == 40);
}

TEST_CASE("a rare class leads the headline, is learnt when classes are balanced, and has a threshold that works") {
  const Folder folder;
  for (int i = 0; i < 240; ++i) {
    const bool rare = i % 20 == 0;
    const int light = (rare ? 85 : 0) + seeded(i).below(90);
    folder.write(formatted("data/{}/{}/{}.png", i < 160 ? "train" : "valid", rare ? "bad" : "good", i),
                 noise(14, 13, 3, i, light, light + 80));
  }
  add_kept_network(folder, "balance_classes=1", kTwoClasses);
  const std::string said = folder.run("train net.cfg data --out run --keep-near-copies").err;
  CHECK_HAS(said, "best weights: mean_recall");
  CHECK(evaluated(folder, "run data --keep-near-copies")["mean_recall"] > 0.75);
  const std::string advice = said.substr(said.find("--thresh"));
  const std::vector<std::string_view> words = split(advice, " ,");
  const auto named_bad = [&](const std::string& photos, std::string_view threshold) {
    const Json frames = Json::parse(
        folder.output(formatted("predict run data/valid/{} --json --top 1 --thresh {}", photos, threshold)));
    return std::ranges::count_if(frames, [](const Json& frame) { return frame["objects"][0]["name"] == "bad"; });
  };
  CHECK_HAS(advice, formatted("finds {} of the 4 of 'bad', and gives a false alarm for {} of",
                              named_bad("bad", words[1]), named_bad("good", words[1])));
  CHECK_HAS(folder.output("eval run data --keep-near-copies --thresh 0"),
            "4 of the 4 of 'bad', and gives a false alarm for 76");
  folder.output("export run run.onnx");
  CHECK_HAS(folder.run("predict run.onnx data/valid/bad --thresh .5").err, "'bad' comes first");
  CHECK(Model::load(folder / "run")
            .evaluate(folder / "data", {.threshold = 0.0F, .keep_near_copies = true})
            .classes[1]
            .recall == 0);
  CHECK((named_bad("good", "0") == 76 && named_bad("bad", "1") == 0));
}

TEST_CASE("a polygon fills the pixels whose centres it holds") {
  for (int seed = 0; seed < 20; ++seed) {
    const Values polygon = random_values(size_t{2} * (3 + seed % 5), seed, -0.2F, 1.2F);
    Mask mask{.width = 23, .height = 17, .classes = std::vector<std::uint8_t>(size_t{23} * 17)};
    Outline outline{.polygons = {{}}};
    for (size_t i = 0; i < polygon.size(); i += 2) outline.polygons[0].push_back({polygon[i], polygon[i + 1]});
    fill_outline(mask, outline, 1);
    for (int pixel = 0; pixel < 23 * 17; ++pixel) {
      const int row = pixel / 23;
      const double x = (pixel % 23 + 0.5) / 23, y = (row + 0.5) / 17;
      bool inside = false;
      for (size_t i = 0, j = polygon.size() - 2; i < polygon.size(); j = i, i += 2) {
        if ((polygon[i + 1] > y) != (polygon[j + 1] > y))
          inside ^=
              x < polygon[i] + (y - polygon[i + 1]) * (polygon[j] - polygon[i]) / (polygon[j + 1] - polygon[i + 1]);
      }
      if (inside != (mask.classes[pixel] == 1)) FAIL_CHECK("seed ", seed, ", pixel ", pixel);
    }
  }
}

TEST_CASE("YOLO's, COCO's and LabelMe's polygons teach the same mask") {
  const Folder folder;
  for (const char* set : {"yolo/images", "coco", "labelme"})
    folder.write(formatted("{}/a.png", set), noise(40, 20, 3, 1));
  folder.write("yolo/classes.txt", "leaf\n");
  folder.write("yolo/labels/a.txt", "0 0 0 .5 0 0 1\n0 .875 .25 .25 .5\n");
  folder.write("coco/instances_train.json", R"({"images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 20}],
    "categories": [{"id": 1, "name": "leaf"}], "annotations": [
    {"image_id": 1, "category_id": 1, "bbox": [0, 0, 20, 20], "segmentation": [[0, 0, 20, 0, 0, 20]]},
    {"image_id": 1, "category_id": 1, "bbox": [30, 0, 10, 10], "iscrowd": 1}]})");
  folder.write("labelme/a.json", R"({"imageWidth": 40, "imageHeight": 20, "shapes": [
    {"label": "leaf", "shape_type": "polygon", "points": [[0, 0], [20, 0], [0, 20]]},
    {"label": "leaf", "shape_type": "line", "points": [[30, 0], [40, 10]]}]})");
  for (const char* set : {"yolo", "coco", "labelme"}) {
    const Dataset data =
        read_dataset(folder / set, {.splits = {SplitName::train}, .choices = {.task = TaskKind::segment}});
    REQUIRE((data.errors.empty() && data.names == Names{"background", "leaf"}));
    const Mask mask = data.train.mask(0);
    CHECK(std::abs(std::ranges::count(mask.classes, 1) - 200) <= 10);
    CHECK(std::ranges::count(mask.classes, kIgnoredPixel) == 100);  // the object with no polygon
  }
}

TEST_CASE("boxes teach a count and a class, but no mask") {
  const Folder folder;
  folder.add_detector();
  folder.write("data/train/labels/0.txt", "0 .2 .2 .1 .1\n0 .6 .6 .1 .1\n");
  const auto read = [&](TaskKind task) { return read_dataset(folder / "data", {.choices = {.task = task}}); };
  CHECK(read(TaskKind::regress).train.examples[0].numbers == Values{2, 0});
  CHECK(read(TaskKind::classify).train.examples[1].class_id == 1);
  CHECK_HAS(folder.run("check data --task masks").out, "no polygons");
  folder.write("data/train/labels/0.txt", "0 .2 .2 .1 .1\n1 .6 .6 .1 .1\n");
  CHECK_FAILS(read(TaskKind::classify).require_sound(ignore_warning), "shows both 'red' and 'green'");
  CHECK_HAS(folder.run("train net.cfg data --task numbers").err, "learns boxes, not numbers");
}

TEST_CASE("masks and numbers go round the labelling loop, with the polygons that they came from") {
  for (const auto& kind : {std::tuple("masks", "[conv] filters=3 activation=linear [cost]", "object_iou"),
                           {"numbers", "[avgpool] [connected] output=2 activation=linear [cost]", "skill"}}) {
    INFO(std::string(std::get<0>(kind)));
    const auto& [task, end, metric] = kind;
    const Folder folder;
    folder.add_detector();
    for (int i = 0; i < 40; ++i) {
      Random random = seeded(i);
      const double left = random.below(24) / 40.0, top = random.below(24) / 40.0;
      folder.write(formatted("data/{}/labels/{}.txt", i < 32 ? "train" : "valid", i),
                   formatted("{0} {1} {2} {3} {2} {3} {4} {1} {4}\n", i % 2, left, top, left + 0.4, top + 0.4));
    }
    if (task == std::string("numbers")) std::filesystem::remove(folder / "data/colours.names");
    folder.write("new/a.png", noise(40, 40, 3, 99));
    add_kept_network(folder, "", end);
    folder.output(formatted("train net.cfg data --task {} --out run", task));
    CHECK(evaluated(folder, "run data --mistakes mistakes")[metric] > 0.7);
    CHECK(std::ranges::count(folder.read("mistakes/mistakes.csv"), '\n') == 9);
    folder.output("predict run new --save-labels proposed");
    CHECK_HAS(folder.run("train data proposed --weights run --steps 20 --out next").err, "33 training, 8 validation");
    CHECK(folder.has("next/report.html"));
  }
}

TEST_CASE("each built-in classifier lends its body to masks and numbers") {
  for (const BuiltinModel& model : builtin_models()) {
    if (model.task != TaskKind::classify) continue;
    const Blueprint classifier(model.spec());
    for (const TaskKind task : {TaskKind::classify, TaskKind::regress, TaskKind::segment}) {
      for (const bool kept : {false, true}) {
        const Blueprint network = classifier.rebuilt(with_head_for(classifier, task, kept));
        CHECK((network.task() == task && network.training_notes().errors.empty() &&
               network.kept_layers().empty() == !kept));
        CHECK(network.fits({.n = 1, .c = 3, .h = 168, .w = 252}));
      }
    }
  }
}

}  // namespace
}  // namespace dusknet
