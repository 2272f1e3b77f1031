// One model gives one answer, through the command, C++ and C. tests/python/test_package.py holds Python to the same.

#include <nlohmann/json.hpp>

#include "dusknet/c.h"
#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"

namespace dusknet {
namespace {

using nlohmann::json;

void copy_stored_run(const Folder& folder, const std::string& name) {
  std::filesystem::copy(DUSKNET_SOURCE "/tests/release/folders/" + name, folder / "run");
}

// The scores that C gives with the model's own settings.
Values scores_in_c(const std::string& model_path, const std::string& photo) {
  dusknet_model* model = nullptr;
  dusknet_image* image = nullptr;
  dusknet_object* objects = nullptr;
  size_t count = 0;
  REQUIRE(dusknet_model_open(model_path.c_str(), nullptr, &model) == DUSKNET_OK);
  REQUIRE(dusknet_image_load(photo.c_str(), &image) == DUSKNET_OK);
  CHECK(
      (dusknet_model_name(model, 1) == Model::load(model_path).names()[1] && dusknet_model_name(model, 2) == nullptr));
  if (dusknet_model_is_detector(model) != 0) {
    dusknet_detect(model, image, dusknet_model_threshold(model), 0.45F, DUSKNET_FIT_AS_CFG, &objects, &count);
  } else {
    dusknet_classify(model, image, 5, &objects, &count);
  }
  Values scores(count);
  for (size_t i = 0; i < count; ++i) scores[i] = objects[i].score;
  dusknet_objects_free(objects);
  dusknet_image_free(image);
  dusknet_model_free(model);
  return scores;
}

// Returns them.
Values check_fronts_agree(const Folder& folder, const std::string& photo) {
  Values printed, in_cpp;
  const json frames = json::parse(folder.output(formatted("predict run {} --json", photo)));
  for (const json& object : frames[0]["objects"]) printed.push_back(object["confidence"]);
  const Model model = Model::load(folder / "run");
  if (model.is_detector()) {
    for (const Detection& found : model.detect(Image::load(folder / photo))) in_cpp.push_back(found.score);
  } else {
    for (const Classification& found : model.classify(Image::load(folder / photo))) in_cpp.push_back(found.score);
  }
  CHECK(difference(in_cpp, printed) < 1e-5);
  CHECK(difference(scores_in_c(folder / "run", folder / photo), printed) < 1e-5);
  return printed;
}

TEST_CASE("every front uses a run's threshold, and tracks and draws alike") {
  const Folder folder;
  folder.add_modern_detector();
  copy_stored_run(folder, "detector-adamw");
  const std::string photo = "data/valid/images/33.png";
  folder.write("run/run.json", R"({"threshold": 0.02})");
  const size_t many = check_fronts_agree(folder, photo).size();
  folder.write("run/run.json", R"({"threshold": 0.5})");
  CHECK(check_fronts_agree(folder, photo).size() < many);

  const Model model = Model::load(folder / "run");
  const Image image = Image::load(folder / photo);
  Tracker tracker;
  const std::vector<TrackedObject> tracked = model.track(tracker, image);
  const json frames = json::parse(folder.output(formatted("predict run {} --track --json --draw drawn", photo)));
  CHECK((!tracked.empty() && tracked.size() == frames[0]["objects"].size()));
  CHECK(model.draw(image, tracked).width() == image.width());  // where the command enlarges a tiny picture
  const Image large = Image::load(folder / "drawn/33.png");
  folder.output("predict run drawn/33.png --thresh .02 --draw again");
  CHECK(model.draw(large, model.detect(large, {.threshold = 0.02F})).rgb() ==
        Image::load(folder / "again/33.png").rgb());
}

TEST_CASE("every front computes in int16 by default, where the processor gains by it") {
  const Folder folder;
  folder.write("a.png", noise(20, 20, 3, 1));
  folder.write("run/classes.names", "a\nb\n");
  const std::string cfg =
      folder.write("run/model.cfg",
                   cfg_text("[net] width=16 height=16 channels=3 [conv] filters=64 activation=leaky [conv] filters=64 "
                            "activation=leaky [maxpool] size=0 [connected] output=2 activation=linear [softmax]"));
  Network network = Network::from_file(cfg);
  network.save_weights(folder / "run/best.weights");

  const Values printed = check_fronts_agree(folder, "a.png");
  const auto in_cpp = [&](const char* precision) {
    return Model::load(folder / "run", Options{.precision = precision})
        .classify(Image::load(folder / "a.png"))[0]
        .score;
  };
  ThreadPool pool(1);
  CHECK((std::abs(in_cpp("float32") - printed[0]) > 2e-6F) == cpu_int16_backend(pool)->int16());
  CHECK(std::abs(in_cpp("int16") - printed[0]) < 1e-6F);
  CHECK(scores_in_c(folder / "run", folder / "a.png")[0] == in_cpp("int16"));
}

TEST_CASE("every front letterboxes a classifier whose cfg says so") {
  const Folder folder;
  copy_stored_run(folder, "classifier-adamw");
  // Its middle is dark, and the bands of a letterbox are light.
  folder.write("wide/light/a.png", noise(120, 12, 3, 1, 0, 150));
  folder.write("wide/dark/b.png", noise(12, 12, 3, 1, 0, 150));
  const Values cropped = check_fronts_agree(folder, "wide/light/a.png");
  CHECK(Model::load(folder / "run").evaluate(folder / "wide").top1 == 0.5);
  std::string cfg = folder.read("run/model.cfg");
  folder.write("run/model.cfg", cfg.insert(cfg.find("width"), "letter_box=1\nletter_box_fill=200\n"));
  CHECK(check_fronts_agree(folder, "wide/light/a.png") != cropped);
  CHECK(Model::load(folder / "run").evaluate(folder / "wide").top1 == 1);
  CHECK(json::parse(folder.output("eval run wide --json"))["top1"] == 1);
}

TEST_CASE("every front reads the data in the run's format") {
  const Folder folder;
  folder.add_modern_detector();
  copy_stored_run(folder, "detector-adamw");
  folder.write("data/valid/images/33.xml",
               "<annotation><object><name>red</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></"
               "bndbox></object></annotation>");
  CHECK_FAILS(Model::load(folder / "run").evaluate(folder / "data"), "two ways");
  folder.write("run/run.json", R"({"annotations": "voc"})");
  CHECK(Model::load(folder / "run").evaluate(folder / "data").classes[0].truths == 1);
  CHECK(json::parse(folder.output("eval run data --json"))["classes"][0]["truths"] == 1);
}

TEST_CASE("every front says what a wrong model is, and opens a folder of three files") {
  const Folder folder;
  folder.add_modern_detector();
  copy_stored_run(folder, "detector-adamw");
  folder.write("x.pt", std::string("PK\3\4") + std::string(99, '\0'));
  const std::pair<const char*, const char*> mistakes[] = {
      {"rnu", "did you mean"}, {"run/best.weights", "name their cfg"}, {"x.pt", "PyTorch"}, {"data", "no .weights"}};
  for (const auto& [word, advice] : mistakes) {
    const std::string named = folder / word;
    CHECK_HAS(folder.run(formatted("predict {} data/valid/images/33.png", word)).err, advice);
    CHECK_FAILS(Model::load(named), advice);
    dusknet_model* model = nullptr;
    CHECK(dusknet_model_open((folder / word).c_str(), nullptr, &model) != DUSKNET_OK);
    CHECK_HAS(dusknet_last_error(), advice);
  }
  folder.write("x.bin", folder.read("x.pt"));
  for (const char* file : {"x.pt", "x.bin"})
    CHECK_HAS(folder.run(formatted("train net.cfg data --weights {}", file)).err, "PyTorch");

  folder.write("three/tiny.cfg", folder.read("run/model.cfg"));
  folder.write("three/tiny.weights", folder.read("run/best.weights"));
  folder.write("three/obj.names", "one\ndont_show\n");
  CHECK(Model::load(folder / "three").names()[0] == "one");
  CHECK_HAS(folder.output("predict three data/valid/images/33.png --json"), "dont_show");
}

TEST_CASE("the library tells what training chose") {
  const Folder folder;
  folder.add_classifier();
  Warnings notes;
  train(folder / "data",
        TrainOptions{.out = folder / "run", .weights = "none", .steps = 1, .on_note = notes.collect()});
  CHECK_HAS(notes.text, "chose classify-");
}

}  // namespace
}  // namespace dusknet
