#include <set>

#include "support/folder.h"
#include "support/rig.h"
#include "tools/data/anchors.h"
#include "tools/data/augment/augment.h"
#include "tools/data/image_cache.h"
#include "tools/data/readers/class_matcher.h"
#include "tools/inference/evaluation.h"
#include "tools/train/loader.h"
#include "tools/train/scales.h"

namespace dusknet {
namespace {

TEST_CASE("a class is a folder or a whole word, never a substring") {
  const ClassMatcher matcher({"rain", "cat"});
  CHECK(matcher.match("classification/train/cat/1.jpg") == 1);
  CHECK(matcher.match("classification/train/12_rain.jpg") == 0);
  CHECK_FAILS(matcher.match("classification/train/1.jpg"), "classification/train/1.jpg");
  CHECK_FAILS(matcher.match("cat_in_rain.jpg"), "cat_in_rain.jpg");
}

TEST_CASE("labels are found beside images or under labels/, and missing ones are background") {
  const Folder folder;
  folder.add_detector();
  for (const char* name : {"images/a b.JPG", "images/beside.jpeg", "images/empty.PNG", "images/missing.png"})
    folder.write(formatted("set/{}", name), noise(8, 8, 3, 1));
  folder.write("set/labels/a b.txt", "1 .5 .5 .2 .2");
  folder.write("set/images/beside.txt", "0 .5 .5 .2 .2\n1 .2 .2 .2 .2");
  folder.write("set/labels/empty.txt", "");
  folder.write("set/train.txt", "images/a b.JPG\nimages/beside.jpeg\nimages/empty.PNG\nimages/missing.png");
  for (const std::string& path : {folder / "set", folder.write("set/a.data", "classes=2\ntrain=train.txt")}) {
    Dataset data = read_datasets(path, {}, request_for(Blueprint::load(folder / "net.cfg")));
    data.list_blemishes(false);
    CHECK(data.errors.empty());
    CHECK(data.train.size() == 4);
    CHECK(data.train.class_counts(2, TaskKind::detect) == std::vector{1, 2});
    CHECK_HAS(data.warnings.at(0), "missing.png: an image with no label file is taken as background (1 in all)");
  }
}

TEST_CASE("the image cache keeps to its budget") {
  const Folder folder;
  folder.add_detector();
  Dataset data = read_dataset(folder / "data", request_for(Blueprint::load(folder / "net.cfg")));
  ThreadPool pool(2);
  decode_all(data, 5 * 40 * 40 * 3 + 1, pool, [](int, int) { return true; });
  CHECK(std::ranges::count(data.train.examples, nullptr, &Example::cached) == 27);
  CHECK(data.train.image(31)->width == 40);
}

TEST_CASE("an epoch visits every example once, in an order of its own") {
  for (const int examples : {1, 2, 17, 64, 100}) {
    std::set<int> seen;
    int repeats = 0;
    for (int i = 0; i < examples; ++i) {
      seen.insert(example_at(examples + i, examples, 5));
      repeats += example_at(i, examples, 5) == example_at(examples + i, examples, 5) ? 1 : 0;
    }
    CHECK((std::ssize(seen) == examples && *seen.rbegin() == examples - 1));
    CHECK(repeats < 6);
  }
}

TEST_CASE("boxes follow their objects through every augmentation") {
  const Folder folder;
  for (const char* keys :
       {"flip=1", "mosaic=1", "letter_box=1 width=96", "mosaic=1 letter_box=1 exposure=1.2 saturation=1.2"}) {
    INFO(keys);
    folder.add_detector(formatted("{} width=64 height=64", keys), "jitter=.3 resize=1.5");
    const Blueprint blueprint = Blueprint::load(folder / "net.cfg");
    const Dataset data = read_dataset(folder / "data", request_for(blueprint));
    Values pixels(blueprint.input().count());
    const View canvas = dense_view(blueprint.input(), pixels.data());
    int boxes = 0;
    for (int i = 0; i < 32; ++i) {
      for (const Label& truth :
           augment_for_detector(data.train, i, blueprint.training().augmentation, seeded(i), canvas)) {
        const auto& [class_id, box] = truth;
        if (box.width < 0.12 || box.height < 0.12) continue;
        ++boxes;
        for (const float side : {-0.3F, 0.3F}) {
          const Cell at{0, class_id, static_cast<int>((box.y + side * box.height) * static_cast<float>(canvas.h)),
                        static_cast<int>((box.x + side * box.width) * static_cast<float>(canvas.w))};
          CHECK(canvas[at] > 0.7);
        }
      }
    }
    CHECK(boxes > 15);
  }
}

TEST_CASE("min_visible drops the boxes that are mostly out of sight") {
  const Split split{
      .channels = 1,
      .examples = {{.truths = {{0, {0.5F, 0.5F, 1, 1}}}, .cached = std::make_shared<Bitmap>(noise(20, 20, 1, 1))}}};
  Values pixels(400);
  std::array<size_t, 2> boxes{};
  for (int i = 0; i < 60; ++i) {
    const Augmentation options{.mosaic = true, .min_visible = i % 2 == 0 ? 0 : 0.7F};
    boxes[i % 2] +=
        augment_for_detector(split, 0, options, seeded(i / 2), dense_view({1, 1, 20, 20}, pixels.data())).size();
  }
  CHECK(boxes[0] == boxes[1] + 4 * (30 - boxes[1]));  // no tile shows 0.7 of an image
  CHECK((boxes[1] > 0 && boxes[1] < 30));
}

TEST_CASE("a mixed sample's target is each class's share of its pixels") {
  Split split{.channels = 1, .examples = {{.class_id = 0}, {.class_id = 1, .row = 1}}};
  IdxArray black_and_white{{2, 20, 20}, std::vector<std::uint8_t>(400)};
  black_and_white.values.resize(800, 255);
  split.pixels = std::make_shared<IdxArray>(black_and_white);
  for (const char* key : {"mixup", "cutmix", "mosaic"}) {
    const Blueprint blueprint =
        blueprint_of(formatted("[net] width=20 height=20 channels=1 max_crop=20 {}=1 [empty]", key));
    int mixed = 0;
    for (int i = 0; i < 30; ++i) {
      Values pixels(400), target(2);
      augment_for_classifier(split, i % 2, blueprint.training().augmentation, seeded(i),
                             dense_view(blueprint.input(), pixels.data()), target);
      CHECK(target[0] + target[1] == doctest::Approx(1));
      CHECK(target[1] == doctest::Approx(dot(pixels, Values(400, 1)) / 400).epsilon(1e-3));
      mixed += target[0] * target[1] > 0 ? 1 : 0;
    }
    CHECK(mixed > 2);
  }
}

TEST_CASE("random= varies the size, within the memory secured at the start") {
  const Blueprint blueprint =
      blueprint_of("[net] width=416 height=320 channels=6 [yolo] classes=1 anchors=1,1 random=1");
  std::set<int> widths;
  for (int step = 1; step < 2000; step += 10) {
    const Shape shape = shape_at(blueprint.input(), blueprint.training(), 1, step),
                largest = largest_shape(blueprint, blueprint.training(), 1);
    CHECK((shape.w % 32 == 0 && shape.w <= largest.w && shape.h <= largest.h));
    widths.insert(shape.w);
  }
  CHECK(widths.size() > 5);
}

TEST_CASE("anchors find clusters") {
  std::vector<Box> boxes;
  for (const float noise : random_values(50, 1, -0.4F, 0.4F))
    boxes.insert(boxes.end(), {{0, 0, 90 + noise, 40}, {0, 0, 10, 20 + noise}});
  CHECK(fit_anchors(boxes, 2).text(true) == "10,20, 90,40");
}

}  // namespace
}  // namespace dusknet
