#include "dusknet/c.h"
#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/escaping.h"
#include "tools/formats/json.h"
#include "tools/tasks/task.h"
#include "tools/vision/encoding.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

TEST_CASE(
    "the gradients of [outlines] match finite differences, in the prototypes and the coefficients of both heads") {
  TestNetwork net(outlines_case("scale=3"));
  const Targets targets = outlines_targets();
  const Values x = net.random_input();
  Loss whole;
  const Values dx = net.learn(x, targets, &whole);
  const auto loss_with = [&](size_t i, float change) {
    Values moved = x;
    moved[i] += change;
    Loss loss;
    net.learn(moved, targets, &loss);
    return 3 * loss.total();  // which is the mean of the three losses
  };
  std::array<int, 4> moving{};
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t group = i / 24 % 24 / 6;
    moving[group] += dx[i] != 0 ? 1 : 0;
    if (group > 0) CHECK(std::abs(dx[i] - (loss_with(i, 0.01F) - loss_with(i, -0.01F)) / 0.02) < 1e-3);
  }
  CHECK((moving[0] == 0 && moving[1] > 24 && moving[2] > 12));

  TestNetwork lighter(outlines_case("scale=1"));
  Loss third;
  lighter.learn(x, targets, &third);
  CHECK(3 * third.total() == doctest::Approx(whole.total()));
}

TEST_CASE("a cfg whose coefficients do not fit its heads says what they must be") {
  const std::string start = "[net] width=8 height=8 channels=6 [empty] [yolo] classes=1 anchors=2,2 [route] layers=0 ";
  CHECK_FAILS(blueprint_of(start + "[conv] filters=4 [outlines] from=0"), "must be 8x8x4");
  CHECK_FAILS(blueprint_of(start + "[outlines] from=0,0"), "one layer in 'from' for each of the 1 heads");
}

TEST_CASE("windows, mosaics and mirrors move the polygons with the pixels") {
  const Folder folder;
  for (const char* keys : {"mosaic=1 flip=1", "mosaic=1 flip=1 letter_box=1 window_width=48 window_height=40"}) {
    folder.add_outliner(formatted("{} saturation=1 exposure=1 hue=0 letter_box_fill=0", keys));
    const Blueprint blueprint = Blueprint::load(folder / "net.cfg", {.width = 64, .height = 64});
    const Dataset data = read_datasets(folder / "data", {}, request_for(blueprint));
    const std::unique_ptr<Task> task = make_task(blueprint);
    task->study(data.train);
    const Shape shape = blueprint.training().samples(1);
    Values pixels(shape.count());
    const View canvas = dense_view(shape, pixels.data());
    double bright = 0, covered = 0, all_bright = 0, inside = 0, bright_inside = 0;
    for (int i = 0; i < 32; ++i) {
      const Targets sample = task->draw_sample(data.train, i, blueprint.training().augmentation, seeded(i), canvas);
      for (const OutlinedObject& object : task->answer_in(sample).objects) {
        for (const PixelRun& run : object.outline.runs(shape.w, shape.h)) {
          covered += run.right - run.left;
          for (int x = run.left; x < run.right; ++x)
            bright += canvas.row(0, run.row, x)[object.class_id] > 0.55F ? 1 : 0;
        }
      }
      for (size_t truth = 0; truth < sample.points.size(); ++truth) {
        const OutlinePoints& grid = sample.points[truth];
        for (int at = 0; at < grid.rows * grid.columns; ++at) {
          if (sample.inside[grid.start + at] == 0) continue;
          const int x = static_cast<int>(grid.x(at % grid.columns) * static_cast<float>(shape.w)),
                    y = static_cast<int>(grid.y(at / grid.columns) * static_cast<float>(shape.h));
          ++inside;
          bright_inside += canvas.row(0, y, x)[sample.truths[truth].class_id] > 0.55F ? 1 : 0;
        }
      }
      all_bright += static_cast<double>(std::ranges::count_if(pixels, [](float value) { return value > 0.55F; }));
    }
    CHECK(bright_inside > 0.94 * inside);
    CHECK_MESSAGE((bright > 0.96 * covered && bright > 0.9 * all_bright), keys, ": ", bright, " of ", covered, " and ",
                  all_bright);
  }
}

TEST_CASE("the data says whether there are outlines to learn") {
  const Folder folder;
  for (const char* set : {"coco", "labelme", "corners"}) folder.write(formatted("{}/a.png", set), noise(4, 2, 3, 1));
  const auto coco = [](const std::string& mask) {
    return R"({"images": [{"id": 1, "file_name": "a.png", "width": 4, "height": 2}], "categories": [{"id": 1, "name": "a"}],
      "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 0, 2, 2], "segmentation": )" +
           mask + "}]}";
  };
  const auto read = [&](const char* set, std::optional<bool> outlines = {}) {
    Dataset data = read_datasets(folder / set, {}, {.splits = {SplitName::train}, .choices = {.outlines = outlines}});
    data.require_sound(ignore_warning);
    return data;
  };
  for (const char* mask : {R"({"size": [2, 4], "counts": [2, 3, 3]})", R"({"counts": "233", "size": [2, 4]})",
                           "[[1, 0, 3.2, 0, 1, 2.2]]"}) {
    folder.write("coco/instances_train.json", coco(mask));
    CHECK(read("coco").train.examples[0].outlines.at(0).area(4, 2) == 3);
    CHECK(!read("coco", false).has_outlines);
  }
  folder.write("coco/instances_train.json", coco(R"({"size": [4, 2], "counts": [2, 3, 3]})"));
  CHECK_FAILS(read("coco"), "has a mask of 2x4 on an image of 4x2");
  folder.write("coco/instances_train.json", coco(R"({"size": [2, 4], "counts": [2, 3]})"));
  CHECK_FAILS(read("coco"), "add up to its size");

  folder.write("corners/instances_train.json", coco("[[1, 0, 3, 0, 3, 2, 1, 2]]"));
  CHECK((!read("corners").has_outlines && read("corners", true).has_outlines));
  folder.write("labelme/a.json",
               R"({"shapes": [{"label": "a", "shape_type": "rectangle", "points": [[0, 0], [2, 2]]}]})");
  CHECK_FAILS(read("labelme", true), "has boxes but no polygons");
  folder.write("labelme/a.json", R"({"shapes": [{"label": "a", "shape_type": "rectangle", "points": [[0, 0], [2, 2]]},
    {"label": "a", "points": [[2, 0], [4, 0], [4, 2]]}, {"label": "a", "points": [[2, 0], [2, 2], [4, 2]]}]})");
  const Example mixed = read("labelme").train.examples[0];
  CHECK((mixed.truths.size() == 3 && mixed.outlines[0].polygons.empty() && !mixed.outlines[2].polygons.empty()));
  const std::string png = base64(encode_png({2, 2, 1, false, {1, 0, 1, 1}}, ""));
  folder.write(
      "labelme/a.json",
      R"({"shapes": [{"label": "a", "shape_type": "mask", "points": [[1, 0], [2, 1]], "mask": ")" + png + "\"}]}");
  const PixelRuns runs = read("labelme").train.examples[0].outlines.at(0).runs(4, 2);
  CHECK((pixel_count(runs) == 3 && runs[0].left == 1 && runs[1].right == 3));
}

TEST_CASE("outlines are learnt, and come out of every front") {
  const Folder folder;
  folder.add_outliner();
  folder.write("data/train/labels/0.txt", "0 .3 .3 .5 .5\n");  // only a box
  CHECK_HAS(folder.run("train net.cfg data --task boxes").err, "leave out --task");
  CHECK_HAS(folder.run("train net.cfg data --out run").err, "best weights: mask_map50 ");
  const Json scores = Json::parse(folder.output("eval run data --json"));
  CHECK((scores["mask_map50"] > 0.9 && scores["mask_map50_95"] > 0.5));
  CHECK(Json::parse(folder.output("eval run data --json --task boxes"))["mask_map50"].is_null());

  const std::string photo = "data/valid/images/33.png";
  const Json found =
      Json::parse(folder.output("predict run " + photo + " --json --crops crops --draw drawn"))[0]["objects"][0];
  const double area = 60 * 48 * 0.55 * 0.55 / 2;
  CHECK((found["name"] == "diamond" && std::abs(found["area"].get<double>() - area) < 0.15 * area));
  CHECK_HAS(folder.output("predict run " + photo + " --csv"), formatted(",,{}\n", found["area"].get<int>()));
  const Bitmap crop = load_bitmap(folder / "crops/diamond/33_1.png", 0);
  int opaque = 0;
  for (size_t i = 3; i < crop.bytes.size(); i += 4) opaque += crop.bytes[i] / 255;
  CHECK(opaque == found["area"]);
  for (const char* flag : {"--track", "--tile 40"}) {
    const Json frames = Json::parse(folder.output(formatted("predict run {0} {0} {0} --json {1}", photo, flag)));
    CHECK(std::abs(frames.back()["objects"].at(0)["area"].get<double>() - area) < 0.15 * area);
  }

  // Its own proposals are polygons that it scores perfectly on, in either form.
  folder.output("predict run data/valid/images --save-labels proposed");
  for (const char* format : {"yolo", "coco"})
    CHECK(Json::parse(folder.output(formatted("eval run proposed --json --format {}", format)))["mask_map50_95"] >
          0.95);
  folder.output("eval run data --thresh 0.99 --mistakes mistakes");
  CHECK_HAS(folder.read("mistakes/mistakes.html"), "<polygon points=");
  folder.output("export run run.onnx");
  CHECK(Json::parse(folder.output("predict run.onnx " + photo + " --json"))[0]["objects"][0] == found);

  const Model model = Model::load(folder / "run");
  const Image image = Image::load(folder / photo);
  CHECK(model.outline(image).at(0).outline.area(60, 48) == found["area"]);
  CHECK(model.evaluate(folder / "data").mask_map50 == doctest::Approx(scores["mask_map50"].get<double>()));
  dusknet_model* in_c = nullptr;
  dusknet_image* picture = nullptr;
  dusknet_outlines* outlines = nullptr;
  REQUIRE(dusknet_model_open((folder / "run").c_str(), nullptr, &in_c) == DUSKNET_OK);
  REQUIRE(dusknet_image_load((folder / photo).c_str(), &picture) == DUSKNET_OK);
  REQUIRE(dusknet_outline(in_c, picture, 0.25F, 0.45F, DUSKNET_FIT_AS_CFG, &outlines) == DUSKNET_OK);
  const dusknet_outlined& first = *dusknet_outlines_get(outlines, 0);
  CHECK((first.area == found["area"] && first.polygons[0].points == found["outline"][0].size()));
  CHECK(std::abs(first.polygons[0].xy[1] - found["outline"][0][0][1].get<float>()) < 0.01);
  dusknet_outlines_free(outlines);
  dusknet_image_free(picture);
  dusknet_model_free(in_c);

  // A run that goes on from it drops the outlines, or gains them again, and keeps its boxes.
  for (const auto& words : {std::array{"run", "--task boxes ", "as_boxes"}, {"as_boxes", "", "again"}}) {
    folder.output(formatted("train data --weights {} {}--steps 2 --out {}", words[0], words[1], words[2]));
    const Model next = Model::load(folder / words[2]);
    CHECK(next.has_outlines() == (words[2] == std::string("again")));
    CHECK(next.evaluate(folder / "data").map50 > 0.9);
  }
}

TEST_CASE("a run with outlines resumes exactly") {
  const Folder folder;
  folder.add_outliner("mosaic=1");
  folder.output("train net.cfg data --out whole --steps 6 --threads 3");
  folder.output("train net.cfg data --out parts --steps 3 --threads 3");
  folder.output("train net.cfg data --out parts --steps 6 --threads 3 --resume");
  CHECK(folder.read("whole/last.weights") == folder.read("parts/last.weights"));
}

}  // namespace
}  // namespace dusknet
