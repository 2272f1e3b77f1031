// Datasets as labelling tools export them.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "support/folder.h"
#include "tools/data/holdout.h"
#include "tools/data/image_cache.h"

namespace dusknet {
namespace {

// Each way of writing it holds a cube in a.png and a cone in b.png: at 10 to 30 across, and 10 to 20 down, of 80x40.
struct Export : Folder {
  static constexpr const char *kCube = "1 .25 .375 .25 .25", *kCone = "0 .25 .375 .25 .25";

  void pictures(const std::string& train, const std::string& valid) const {
    write(train + "/a.png", noise(80, 40, 3, 1));
    write(valid + "/b.png", noise(80, 40, 3, 2));
  }
  void yolo(const std::string& train, const std::string& valid) const {
    write(train + "/a.txt", kCube);
    write(valid + "/b.txt", kCone);
  }
  static std::string object(const std::string& name, const std::string& more = "") {
    return formatted(
        "<object>{}<bndbox><ymin>10</ymin><xmin>10.0</xmin><xmax>30</xmax><ymax>20</ymax></bndbox><name>{}</name></"
        "object>",
        more, name);
  }
  void voc(const std::string& train, const std::string& valid) const {
    const std::string part = "<part><name>tip</name><bndbox><xmin>1</xmin></bndbox></part>";
    write(train + "/a.xml", "<annotation><filename>old.jpg</filename><size><width>0</width></size>" +
                                object("cube", part) + "</annotation>");
    write(valid + "/b.XML",
          "\uFEFF<annotation>\r\n" + object("cone") + object("cube", "<difficult>1</difficult>") + "</annotation>");
  }
  void coco(const std::string& file, const std::string& image, int category) const {
    write(
        file,
        formatted(
            R"({{"annotations": [{{"image_id": 41, "segmentation": [[1, 2]], "category_id": {}, "bbox": [10, 10, 20, 10.0]}}],
        "images": [{{"id": 41, "file_name": "{}", "width": 80, "height": 40}}], "categories": [{{"id": 7, "name": "cube", "supercategory": "cone"}},
        {{"id": 0, "name": "cone", "supercategory": "none"}}, {{"id": 3, "name": "cone", "supercategory": "cone"}}]}})",
            category, image));
  }

  Dataset read(const std::string& name = "set", const DataRequest& request = {}) const {
    return read_dataset(*this / name, request);
  }
  std::string warnings(const std::string& name = "set") const {
    Warnings all;
    read(name).require_sound(all.collect());
    return all.text;
  }
  void check(const std::string& name = "set") const {
    Dataset data = read(name);
    data.require_sound(ignore_warning);
    CHECK(data.names == std::vector<std::string>{"cone", "cube"});
    for (const auto& [split, id] : {std::pair(&data.train, 1), {&data.valid, 0}}) {
      REQUIRE((split->size() == 1 && split->examples[0].truths.size() == 1));
      const auto [class_id, box] = split->examples[0].truths[0];
      CHECK(class_id == id);
      CHECK(Values{box.x, box.y, box.width, box.height} == Values{0.25F, 0.375F, 0.25F, 0.25F});
    }
  }
};

TEST_CASE_FIXTURE(Export, "layouts that are made by hand, by CVAT's subsets, or inside a wrapper") {
  for (const auto& [root, train, valid, train_labels, valid_labels] :
       {std::array<std::string, 5>{"a", "train_images", "val_images", "train_labels", "val_labels"},
        {"b", "train/img", "val/img", "train/label", "val/label"},
        {"c", "toy_train", "toy_val", "toy_train", "toy_val"},
        {"d/inner", "train", "val", "train", "val"}}) {
    const std::string name = root;
    INFO(name);
    pictures(formatted("{}/{}", root, train), formatted("{}/{}", root, valid));
    yolo(formatted("{}/{}", root, train_labels), formatted("{}/{}", root, valid_labels));
    write(root + "/classes.txt", "cone\ncube");
    write("d/notebook.ipynb", "{}");
    check(root.substr(0, 1));
  }
  check(write("c/subsets.yaml", "Train: toy_train\nValidation: toy_val\nnames: [cone, cube]")
            .substr((*this / "").size()));
  write("c/subsets.data", "Train=toy_train\nValidation=toy_val\nnames=classes.txt");
  check("c/subsets.data");
  pictures("e/train", "e/val");
  voc("e/annotations_train", "e/annotations_val");
  write("e/annotations_train/b.xml", "<annotation>" + object("cube") + "</annotation>");
  check("e");
}

TEST_CASE_FIXTURE(Export, "what could be misread is refused or reported") {
  pictures("flat/train", "flat/test");
  CHECK_FAILS(read("flat"), "names no classes");
  pictures("days/one", "days/two");
  yolo("days/one", "days/two");
  write("days/one/classes.txt", "cone\ncube");
  write("days/two/classes.txt", "cube\ncone");
  CHECK_FAILS(read("days"), "class 0 is both");
  pictures("set/train", "set/eval");
  yolo("set/train", "set/eval");
  CHECK_HAS(warnings(), "eval/b.png: a labelled photo is left out");
}

TEST_CASE_FIXTURE(Export, "a data.yaml, named or found in its folder") {
  pictures("set/train/images", "set/valid/images");
  yolo("set/train/labels", "set/valid/labels");
  write("set/environment.yml", "name: [unrelated");
  write("set/train_results/batch0.png", noise(8, 8, 3, 3));
  write("set/one.txt", "./train/images/a.png");
  for (const char* paths :
       {"train: ../train/images\nval: ../valid/images\ntest: ../test/images",
        "path: set\ntrain: [one.txt]\nval: valid/images\ntest:",
        "path: /content/drive/set\r\ntrain: train\r\nval: D:\\yolo\\valid\\images\ndownload: exit 1"}) {
    INFO(paths);
    write("set/data.yaml", formatted("{}\nnames:\n  1: cube\n  0: cone", paths));
    check("set/data.yaml");
    check("set");
  }
  CHECK_HAS(warnings("set/data.yaml"), "a path has moved");
  write("set/data.yaml", "train: valid/images\nnames: [cone, cube]");
  CHECK_HAS(warnings(), "a.png: a picture is left out, since ");
  write("set/data.yaml", "train: a.png\nnames: [cone, cube]");
  CHECK_FAILS(read("set/data.yaml"), "data.yaml:1: there is no 'a.png'; tried ");
  CHECK_FAILS(read("set/data.yaml"), "that name is in another folder");
}

TEST_CASE_FIXTURE(Export, "a project that has moved") {
  pictures("set/obj", "set/obj");
  yolo("set/obj", "set/obj");
  write("set/obj.names", "cone\ncube");
  write("set/train.txt", "/content/drive/My Drive/obj/a.png");
  write("set/test.txt", "data\\obj\\b.png");
  write("set/obj.data", "train=/content/train.txt\nvalid=data/test.txt\nnames=C:\\yolo\\obj.names");
  check("set/obj.data");
  check("set");
  CHECK_HAS(warnings(), "obj.data:1: a path has moved: /content/train.txt is read from ");
  CHECK(warnings().find("has moved") == warnings().rfind("has moved"));
}

TEST_CASE_FIXTURE(Export, "Pascal VOC") {
  SUBCASE("beside the images") {
    pictures("set/Train", "set/valid");
    voc("set/Train", "set/valid");
  }
  SUBCASE("a folder for each split") {
    pictures("set/images/train", "set/images/val");
    voc("set/annotations/train", "set/annotations/val");
  }
  SUBCASE("the development kit, in a wrapper") {
    pictures("set/VOC2007/JPEGImages", "set/VOC2007/JPEGImages");
    voc("set/VOC2007/ANNOTATIONS", "set/VOC2007/ANNOTATIONS");
    write("set/VOC2007/ImageSets/Main/train.txt", "a\n");
    write("set/VOC2007/ImageSets/Main/val.txt", "b\n");
  }
  check();
  CHECK(read().valid.examples[0].ignored.size() == 1);
  CHECK(read("set", {.splits = {SplitName::train}}).classes() == 2);
}

TEST_CASE_FIXTURE(Export, "COCO JSON") {
  SUBCASE("Roboflow") {
    pictures("set/train", "set/valid");
    coco("set/train/_annotations.coco.json", "a.png", 7);
    coco("set/valid/_annotations.coco.json", "b.png", 3);
  }
  for (const auto& [train, valid] :
       {std::pair("images/train2017", "images/val2017"), {"train2017", "val2017"}, {"images", "images"}}) {
    SUBCASE(train) {
      pictures(formatted("set/{}", train), formatted("set/{}", valid));
      coco("set/annotations/instances_train2017.json", "a.png", 7);
      coco("set/annotations/instances_val2017.json", "b.png", 3);
      write("set/annotations/captions_val2017.json", "{}");
      CHECK(read("set/annotations/instances_val2017.json", {.splits = {SplitName::valid}}).valid.size() == 1);
    }
  }
  check();
  add_detector();
  output("train net.cfg set --out run --steps 1");
  output("eval net.cfg run/last.weights set --coco-json c.json --min-score 0");
  for (const auto& box : nlohmann::json::parse(Folder::read("c.json")))
    CHECK((box["image_id"] == 41 && (box["category_id"] == 3 || box["category_id"] == 7)));
}

TEST_CASE_FIXTURE(Export, "two kinds of annotation must agree, or be chosen between") {
  pictures("set/train", "set/valid");
  yolo("set/train", "set/valid");
  voc("set/train", "set/valid");
  write("set/classes.txt", "cone\ncube");
  check();
  write("set/train/a.txt", kCone);
  CHECK_FAILS(read(), "the boxes of a.png in the training set");
  CHECK_FAILS(read(), "--format");
  CHECK(read("set", {.choices = {.format = "voc"}}).train.examples[0].truths[0].class_id == 1);
}

TEST_CASE_FIXTURE(Export, "silent mistakes are reported") {
  pictures("set/train", "set/valid");
  yolo("set/train", "set/valid");
  write("set/train/README.txt", "exported yesterday");
  write("set/train/0123abcd-a.txt", kCube);
  CHECK_HAS(warnings(), "0123abcd-a.txt: a label file has no image; it has Label Studio's prefix");
  CHECK_HAS(warnings(), "(1 in all)");
  std::filesystem::copy(*this / "set/train/a.png", *this / "set/valid/copy.png");
  CHECK_HAS(run("check set").out, "copy.png: the same image is in two splits");
  write("set/train/classes.txt", "cone\ncube");
  write("set/valid/classes.txt", "cube\ncone");
  CHECK_FAILS(read(), "has [cone, cube], but ");
  CHECK_FAILS(read("set.ZIP"), "unpack it");
}

TEST_CASE_FIXTURE(Export, "files past a limit, or cut short, are refused") {
  std::string laughs = "names: [a]\na0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) laughs += formatted("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  write("laughs.yaml", laughs);
  CHECK_FAILS(read("laughs.yaml"), "limit of 32 aliases");
  write("deep.yaml", "names: " + std::string(500, '[') + std::string(500, ']'));
  CHECK_FAILS(read("deep.yaml"), "levels of nesting");
  write("deep.json", std::string(100000, '['));
  CHECK_FAILS(read("deep.json"), "levels of nesting");
  write("cut.json", "{\"images\": [\n{\"id\"");
  CHECK_FAILS(read("cut.json"), "line 2");
  pictures("set", "set");
  write("set/a.xml", "<annotation>\n<object>\n<name>a</name></object></annotation>");
  CHECK_FAILS(warnings(), "a.xml:2: this object needs a <bndbox>");
}

TEST_CASE("a holdout depends on content alone, mostly survives new photos, and keeps copies together") {
  const auto held = [](int photos, const char* folder) {
    Dataset data;
    for (int i = 2 * photos; i-- > 0;)
      data.train.examples.push_back(
          {.path = formatted("{}/p{}_jpg.rf.{:x}.jpg", folder, i / 2, i * 7919), .content = 1ULL + i});
    data.held_out = 0.2;
    settle_validation(data);
    std::multiset<std::string> names;
    for (const Example& example : data.valid.examples) names.insert(example.path.substr(2, example.path.find('_') - 2));
    return names;
  };
  const std::multiset<std::string> before = held(200, "a"), after = held(220, "a");
  CHECK((before.size() == 80 && before == held(200, "b")));
  CHECK(std::ranges::all_of(before, [&](const std::string& name) { return before.count(name) == 2; }));
  CHECK(std::ranges::count_if(before, [&](const std::string& name) { return after.contains(name); }) >= 70);
}

TEST_CASE("train, eval and check hold out the same images, and eval scores any split") {
  const Folder folder;
  folder.add_classifier();
  const std::string found = "12 training, 4 validation images";
  CHECK_HAS(folder.run("train net.cfg data/train --holdout .25 --out run --steps 1").err, found);
  CHECK_HAS(folder.run("check data/train --holdout .25").err, found);
  const auto scored = [&](const char* words) {
    return nlohmann::json::parse(folder.output(formatted("eval net.cfg run/last.weights --json {}", words)))["images"];
  };
  CHECK(scored("data/train --holdout .25") == 4);
  CHECK(scored("data/train --holdout .25 --split train") == 12);
  CHECK_HAS(folder.run("eval net.cfg run/last.weights data --split test").err, "has no test set");
  folder.write("data/test/dark/1.png", noise(8, 8, 3, 1));
  CHECK((scored("data") == 8 && scored("data --split test") == 1));
}

}  // namespace
}  // namespace dusknet
