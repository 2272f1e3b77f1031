// The loop from a first model to a better one: the verdict, the mistakes, proposed labels, and joined datasets.

#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/train/report/report.h"

namespace dusknet {
namespace {

TEST_CASE("each kind of mistake is told from the others, and a second guess is none") {
  const auto at = [](float x) { return Box{x, 0.5F, 0.1F, 0.1F}; };
  const Split split{.examples = {{.truths = {{0, at(0.1F)}, {0, at(0.3F)}, {0, at(0.5F)}, {0, at(0.7F)}}}}};
  const std::vector<OutlinedObject> objects{{{0, 0.9F, at(0.1F)}}, {{1, 0.8F, at(0.3F)}}, {{0, 0.7F, at(0.55F)}},
                                            {{0, 0.6F, at(0.9F)}}, {{1, 0.5F, at(0.1F)}}, {{0, 0.1F, at(0.7F)}}};
  std::vector<Mistake> mistakes = mistakes_in(split, 0, objects, 0.25F);
  rank(mistakes);
  std::string kinds;
  for (const Mistake& mistake : mistakes)
    kinds += formatted("{} {:.2f}; ", Mistake::kNames[static_cast<int>(mistake.kind)], mistake.confidence);
  CHECK(kinds == "wrong class 0.80; badly placed 0.70; invented 0.60; missed 0.15; ");
}

TEST_CASE("the verdict names each trouble where it is, and none where there is none") {
  Dataset data{.names = {"cat", "dog"}};
  data.train.examples.assign(100, {.truths = {{0, kWholePicture}, {1, kWholePicture}}});
  Assessment sound{
      .threshold = 0.3F, .sizes = {{{30, 27}, {30, 28}, {30, 28}, {}}}, .score = 0.92, .training_score = 0.95};
  sound.scores.classes.assign(2, {.truths = 45, .ap50 = 0.92});
  sound.scores.map50_95 = 0.7;
  const auto verdict = [&](const Assessment& assessment, double epochs = 100) {
    return verdict_on(assessment, data,
                      {.data = {"my photos"}, .folder = "run", .size = {320, 320}, .epochs = epochs, .seconds = 180});
  };
  CHECK_HAS(verdict(sound), "Nothing stands out");
  CHECK_HAS(verdict(sound, 20), "More time should tighten");
  const auto after_scores = [&](double early, double late) {
    const StepRecord records[] = {{.step = 5, .score = early}, {.step = 9}, {.step = 10, .score = late}};
    return verdict_on(sound, data, {.epochs = 20, .seconds = 180, .late_gain = late_gain(records)});
  };
  CHECK_HAS(after_scores(0.65, 0.7), "More time should tighten");
  CHECK_HAS(after_scores(0.7, 0.7), "Nothing stands out");
  Assessment changed = sound;
  changed.score = 0.6;
  CHECK_HAS(verdict(changed), "Label more photos");
  changed.training_score = 0.65;
  CHECK_HAS(verdict(changed), "Train longer:\n  dusknet train 'my photos' --minutes 9 --out run-next --weights run");
  changed.sizes[0].found = 3;
  CHECK_HAS(verdict(changed), "--size 480x480");
  CHECK_HAS(verdict(changed, 0.7), "still learning: after 0.7 epochs");
  for (int i = 4; i < 100; ++i) data.train.examples[i].truths.pop_back();
  CHECK_HAS(verdict(sound), "Nothing stands out");
  sound.scores.classes[1].ap50 = 0.3;
  CHECK_HAS(verdict(sound), "dog has 4 and scores 0.30");
}

TEST_CASE("a wrong label heads the mistakes, and proposed labels are a dataset that joins the first") {
  const Folder folder;
  folder.add_modern_detector();
  folder.write("data/colours.names", "=red\ngreen\n");
  CHECK_HAS(folder.run("train net.cfg data --out run --background").err, " data --background ");
  for (const char* split : {"data/valid", "data/valid/images"})
    CHECK_HAS(folder.run(formatted("check {}", split)).err, "(=red, green)");
  CHECK_HAS(folder.run("predict run data/valid --save-labels data/valid").err, "holds other files");
  CHECK(!is_file(folder / "data/valid/classes.txt"));
  std::string label = folder.read("data/train/labels/4.txt");
  label[0] = label[0] == '0' ? '1' : '0';
  folder.write("data/train/labels/4.txt", label);
  folder.output("eval run data --split train --mistakes found");
  const std::string table = folder.read("found/mistakes.csv"), first(split(table, "\n").at(1));
  CHECK((first.starts_with("wrong class,") && first.find("labels/4.txt") != std::string::npos));
  CHECK_HAS(first, "\"'=red\"");
  CHECK_HAS(folder.read("found/mistakes.html"), "data:image/jpeg");
  folder.write("found/mistakes.csv", "my notes");
  folder.output("eval run data --mistakes found");
  CHECK(folder.read("found/mistakes.earlier1.csv") == "my notes");

  folder.output("predict run data/valid --save-labels proposed");
  CHECK_HAS(folder.run("check proposed").err, "2 classes (=red, green)");
  CHECK(nlohmann::json::parse(folder.output("eval run proposed --json"))["map50"].get<double>() > 0.99);
  folder.write("proposed/labels/images__32.txt", "0 .5 .5 .1 .1\n");
  CHECK_HAS(folder.run("predict run data/valid --save-labels proposed").err, "is left as it is");

  folder.write("other/classes.txt", "blue\nGreen\n");
  folder.write("other/a.ppm", "P6 8 8 255\n" + std::string(192, 'a'));
  folder.write("other/a.txt", "0 .5 .5 .5 .5\n1 .2 .2 .2 .2\n");
  CHECK_HAS(folder.run("train data other --weights none --size 64 --steps 1 --out joined").err, "33 training");
  CHECK(folder.read("joined/classes.names") == "=red\ngreen\nblue\n");
  CHECK(nlohmann::json::parse(folder.output("eval joined other data --split train --json"))["classes"][1]["truths"] >
        1);
  CHECK_HAS(folder.run("check data other data").err, "is named twice");
  CHECK_HAS(folder.run("train data/train --holdout 0 --weights none --size 64 --steps 1").err, "32 training images");
  CHECK_HAS(folder.run("train net.cfg data other --out no").err, "have 3 classes together");
}

}  // namespace
}  // namespace dusknet
