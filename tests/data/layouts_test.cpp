// What the table of layouts must and must not make of a folder, with no option set.

#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/data/dataset.h"

namespace dusknet {
namespace {

using Names = std::vector<std::string>;
constexpr const char* kLabelRow = "0 .5 .5 .2 .2";

struct Tree : Folder {
  void photo(const std::string& name, int width = 16, int height = 16) { write(name, noise(width, height, 3, ++seed)); }
  // So many photos in images/, of which the first `labelled` have a box.
  void boxes(const std::string& root, int photos, int labelled) {
    for (int i = 0; i < photos; ++i) photo(formatted("{}/images/{}.png", root, i));
    for (int i = 0; i < labelled; ++i) write(formatted("{}/labels/{}.txt", root, i), kLabelRow);
  }
  void voc(const std::string& name, int width, int height) const {
    write(name, formatted("<annotation><size><width>{}</width><height>{}</height></size><object><name>a</name><bndbox>"
                          "<xmin>10</xmin><ymin>10</ymin><xmax>30</xmax><ymax>20</ymax></bndbox></object></annotation>",
                          width, height));
  }
  void turn_by_exif(const std::string& name, char orientation) const {
    using namespace std::string_literals;
    write(name, read(name).insert(2,
                                  "\xFF\xE1\0\x22"
                                  "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s +
                                      orientation + "\0\0\0\0\0\0"s));
  }
  Dataset dataset(const Names& paths, const DataRequest& request = {}) {
    Names more;
    for (size_t i = 1; i < paths.size(); ++i) more.push_back(*this / paths[i]);
    Dataset data = read_datasets(*this / paths[0], more, request);
    warnings.text.clear();
    data.require_sound(warnings.collect());
    return data;
  }
  Dataset set(const DataRequest& request = {}) { return dataset({"set"}, request); }
  Names classes_of_photos() {
    const Dataset data = set();
    Names found;
    for (const Example& example : data.train.examples) found.push_back(data.names[example.class_id]);
    return found;
  }

  int seed = 0;
  Warnings warnings;
};

TEST_CASE_FIXTURE(Tree, "only a folder of negatives inside the dataset shows nothing") {
  boxes("negev", 10, 4);
  CHECK(dataset({"negev"}).train.size() == 4);
  boxes("set", 4, 4);
  for (const char* name : {"background/a", "background/b", "neg_samples/street/c", "negev/d", "results/e"})
    photo(formatted("set/{}.png", name));
  CHECK(set().train.size() == 7);
  CHECK_HAS(warnings.text, "negev/d.png: a picture is left out, since its folder has no labels");
  CHECK_HAS(warnings.text, "(2 in all; also ");
  CHECK(set({.choices = {.unlabelled_are_background = false}}).train.size() == 4);
  write("set/data.yaml", "train: images\nnames: [a]");
  CHECK(set().train.size() == 7);
}

TEST_CASE_FIXTURE(Tree, "negatives are joined and scored with no names file") {
  add_modern_detector();
  for (const char* name : {"empty/a.png", "empty/b.png"}) photo(name);
  CHECK((dataset({"data", "empty"}).train.size() == 34 && dataset({"empty", "data"}).names == dataset({"data"}).names));
  CHECK_FAILS(dataset({"empty"}), "train: FOLDER-OF-PHOTOS");
  output("train net.cfg data --steps 2 --out run");
  const auto scores = nlohmann::json::parse(output("eval run empty --json --thresh 0.000001 --min-score 0"));
  CHECK((scores["background_images"] == 2 && scores["false_alarms"] > 0 && scores["map50"].is_null()));
  CHECK_HAS(output("eval run data empty"), "false alarms in 2 background photos");
}

TEST_CASE_FIXTURE(Tree, "a few percent of the photos may lack a label file") {
  boxes("set", 50, 48);
  CHECK(set().train.size() == 50);
  std::remove((*this / "set/labels/0.txt").c_str());
  CHECK(set().train.size() == 47);
}

TEST_CASE_FIXTURE(Tree, "a drawing costs only itself, and classes may be named like splits") {
  for (const char* name : {"invalid/a", "valid/b", "valid/c"}) photo(formatted("set/{}.png", name));
  save_bitmap(noise(8, 8, 3, 1), write("set/invalid/0.png", ""));
  CHECK(classes_of_photos() == Names{"invalid", "valid", "valid"});
  CHECK_HAS(warnings.text, "0.png: a picture that dusknet drew on is left out");
  photo("set/train/d.png");
  CHECK(set().names == Names{"invalid", "train", "valid"});

  for (const char* name : {"train/valid/a", "train/invalid/b", "valid/valid/c", "valid/invalid/d"})
    photo(formatted("split/{}.png", name));
  const Dataset data = dataset({"split"});
  CHECK(
      (data.names == Names{"invalid", "valid"} && data.valid.class_counts(2, TaskKind::classify) == std::vector{1, 1}));
  for (const char* name : {"face/1", "face_mask/1", "mask/2", "photos/3"}) photo(formatted("faces/{}.png", name));
  CHECK(dataset({"faces"}).classes() == 4);
}

TEST_CASE_FIXTURE(Tree, "a path that loses a folder's name says so, and several datasets are not merged") {
  boxes("set", 2, 2);
  write("set/data.yaml", "train: ../gone/images\nnames: [a]");
  set();
  CHECK_HAS(warnings.text, "a path has moved: ../gone/images is read from");
  boxes("both/v1/train", 2, 2);
  boxes("both/v2/train", 2, 2);
  CHECK_FAILS(dataset({"both"}), "v2/train, and either could be meant");
}

TEST_CASE_FIXTURE(Tree, "boxes follow a photo that was resized, but not one that was cut or turned") {
  photo("set/a.png", 160, 80);
  voc("set/a.xml", 80, 40);
  const Box box = set().train.examples.at(0).truths.at(0).box;
  CHECK(Values{box.x, box.y, box.width, box.height} == Values{0.25F, 0.375F, 0.25F, 0.25F});
  voc("set/a.xml", 80, 160);
  CHECK_FAILS(set(), "labels a picture of 80x160, but the photo is 160x80, so it was turned");
  voc("set/a.xml", 80, 80);
  CHECK_FAILS(set(), "cut or stretched");
  photo("phone/a.jpg", 80, 40);
  turn_by_exif("phone/a.jpg", 6);
  voc("phone/a.xml", 80, 40);
  CHECK_FAILS(dataset({"phone"}), "the boxes could be on either picture");
}

TEST_CASE_FIXTURE(Tree, "LabelMe's groups are objects, and names are never blank or obeyed by a terminal") {
  photo("set/a.png", 100, 100);
  const auto shapes = [&](const std::vector<std::array<const char*, 3>>& all) {
    std::string list;
    for (const auto& [label, group, points] : all)
      list += formatted(R"({}{{"label": "{}", "group_id": {}, "points": {}}})", list.empty() ? "" : ",", label, group,
                        points);
    write("set/a.json", formatted(R"({{"shapes": [{}]}})", list));
  };
  shapes({{"sofa", "0", "[[0, 0], [10, 10]]"},
          {"sofa", "0", "[[40, 10], [50, 20]]"},
          {"sofa", "null", "[[60, 60], [70, 70]]"},
          {"\\u001b[2Jcat", "0", "[[1, 1], [9, 9]]"},
          {"__ignore__", "null", "[[2, 2], [8, 8]]"}});
  const Dataset data = set();
  CHECK(data.names == Names{"?[2Jcat", "sofa"});
  REQUIRE(data.train.examples.at(0).truths.size() == 3);
  CHECK(data.train.examples[0].truths[0].box.width == 0.5F);
  shapes({{" ", "null", "[[0, 0], [10, 10]]"}});
  CHECK_FAILS(set(), "blank label");
  boxes("yolo", 1, 1);
  for (const char* names : {"[a, '']", "\n  0: a\n  1:\n", "[a, ~]"}) {
    write("yolo/data.yaml", formatted("train: images\nnames: {}", names));
    CHECK_FAILS(dataset({"yolo"}), "is blank");
  }
  write("yolo/data.yaml", "train: images\nnames: [a, null]");
  CHECK(dataset({"yolo"}).names == Names{"a", "null"});
}

TEST_CASE_FIXTURE(Tree, "a CSV gives classes") {
  for (const char* name : {"day1/a", "day1/b", "day2/c"}) photo(formatted("set/{}.png", name));
  for (const char* table : {"image,label\nday1/a.png,dog\nday1/b.png,cat\nday2/c.png,dog",
                            "No.;Class;file;who\n1;dog;a;Al\n2;cat;b;Bo\n3;dog;c;Al",
                            "filename, cat, dog\na.png, 0, 1\nb.png, 1, 0\nc.png, 0, 1",
                            "Pets, May\n\nimage,label\na.png,dog\nb.png,cat\nc.png,dog"}) {
    INFO(std::string(table));
    write("set/labels.csv", table);
    CHECK(classes_of_photos() == Names{"dog", "cat", "dog"});
  }
  write("set/labels.csv", "id,label\na,10\nb,2\nc,10");
  CHECK(classes_of_photos() == Names{"10", "2", "10"});
  // With no heading that says so, the folders could be the classes too.
  write("set/labels.csv", "a.png,dog\nb.png,cat\nc.png,dog");
  CHECK_FAILS(set(), "--format csv or --format folders");
  CHECK(set({.choices = {.format = "csv"}}).names == Names{"cat", "dog"});
  write("set/labels.csv", "filename,cat,dog\na.png,0,1\nb.png,1,1\nc.png,0,1");
  CHECK_FAILS(set(), "labels.csv:3: gives its photo several classes");
}

TEST_CASE_FIXTURE(Tree, "a CSV's percentages are numbers, its row numbers are not, and its quotes must close") {
  for (const char* name : {"a", "b", "c"}) photo(formatted("set/{}.png", name));
  write("set/cover.csv", "Cover in May,,\nNo.,file,cover\n1,a.png,45%\n2,b.png,7.5 %\n4,c.png,100%\n");
  const Dataset data = set();
  CHECK((data.names == Names{"cover"} && data.train.examples.at(1).numbers == Values{7.5}));
  write("set/cover.csv", "file,cover\na.png,45%\nb.png,0.3\n");
  CHECK_FAILS(set(), "a percent sign in some rows only");
  for (const char* last : {"c.png,nail,3", "c.png,\"7 inch,3"}) {
    write("set/cover.csv", formatted("file,note,size\na.png,\"5 inch,1\nb.png,,2\n{}", last));
    CHECK_FAILS(set(), "cover.csv:2: has a quotation mark that is not closed");
  }
}

TEST_CASE_FIXTURE(Tree, "CVAT's masks are read by their colours, and doubtful masks name their cause") {
  photo("set/JPEGImages/a.png", 3, 1);
  const Bitmap painted{.width = 3, .height = 1, .channels = 3, .bytes = {9, 9, 200, 0, 0, 0, 50, 110, 30}};
  for (const char* kind : {"Class", "Object"}) write(formatted("set/Segmentation{}/a.png", kind), painted);
  write("set/ImageSets/Segmentation/default.txt", "a\n");
  write("set/labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\nleaf:50,110,30::\nstem:9,9,200::\n");
  const Dataset data = set();
  CHECK((data.names == Names{"background", "leaf", "stem"} &&
         data.train.mask(0).classes == std::vector<std::uint8_t>{2, 0, 1}));

  photo("lossy/images/a.jpg");
  write("lossy/masks/a.jpg", noise(16, 16, 1, 1, 1, 3));
  CHECK_FAILS(dataset({"lossy"}), "is a JPEG");
  photo("over/images/a.jpg");
  write("over/masks/a.png", noise(16, 16, 1, 1, 1, 2));
  turn_by_exif("over/images/a.jpg", 3);
  CHECK_FAILS(dataset({"over"}), "EXIF orientation");
}

TEST_CASE_FIXTURE(Tree, "each kind of problem is said once, with three places") {
  boxes("set", 40, 40);
  for (int i = 0; i < 40; ++i)
    write(formatted("set/labels/{}.txt", i), i < 39 ? formatted("0 {} 80 30 30", 100 + i) : "0 .5 .5 .2 .2\ncat");
  const std::string said = run("check set").out;
  CHECK_HAS(said, "not pixels (39 in all; also set/labels/1.txt:1 and set/labels/10.txt:1)");
  CHECK(std::ranges::count(said, '\n') < 10);
  CHECK(nlohmann::json::parse(run("check set --json").out)["errors"].size() == 40);
}

TEST_CASE_FIXTURE(Tree, "folders are not the classes where something else could be") {
  for (const char* name : {"day1/a", "day2/b"}) photo(formatted("set/{}.png", name));
  for (const char* table : {"image,species,notes\na.png,cat,x\nb.png,dog,y", "image,label\na.jpg,cat\nb.jpg,dog"}) {
    write("set/l.csv", table);
    CHECK_FAILS(set(), "l.csv has ");
  }
  for (const char* name : {"images/a", "masks/a_segmentation"}) photo(formatted("isic/{}.png", name));
  CHECK_FAILS(dataset({"isic"}), "needs a mask named a.png");
  for (const char* name : {"cat/a", "dog/b", "runs/classify/train/batch"}) photo(formatted("pets/{}.png", name));
  CHECK(dataset({"pets"}).names == Names{"cat", "dog"});
  for (const char* name : {"data/cat/a", "data/cat/b", "data/dog/c", "data/dog/d", "docs/shot"})
    photo(formatted("repo/{}.png", name));
  CHECK_FAILS(dataset({"repo"}), "either could be the classes");
  write("repo/classes.txt", "cat\ndog");
  CHECK(dataset({"repo"}).train.size() == 4);
}

TEST_CASE_FIXTURE(Tree, "another tool's predictions and a second name for images/ add no photos") {
  boxes("set", 3, 3);
  photo("set/runs/detect/predict/0.png");
  write("set/runs/detect/predict/labels/0.txt", kLabelRow);
#ifndef _WIN32  // where MinGW's library cannot make a link
  std::filesystem::create_directory_symlink("images", *this / "set/JPEGImages");
#endif
  CHECK(set().train.size() == 3);
  write("set/data.yaml", "train: ../A/images\nval: ../B/images\nnames: [a]");
  CHECK_FAILS(set(), "would both be read from");
}

// Whichever files a dataset has, each is used or is in some count.
TEST_CASE("no picture is passed over in silence") {
  const char* const folders[] = {"",      "images/", "train/",      "train/images/", "valid/", "images/val/",
                                 "test/", "day1/",   "background/", "old/train/"};
  for (int trial = 0; trial < 60; ++trial) {
    Tree tree;
    Random random = seeded(trial);
    constexpr int kPhotos = 12;
    for (int i = 0; i < kPhotos; ++i) {
      const std::string stem = formatted("set/{}{}", folders[random.below(trial % 9 + 2)], i);
      tree.photo(stem + ".png", 2, 2);
      if (trial % 3 > 0 && random.below(4) > 0) tree.write(stem + ".txt", kLabelRow);
    }
    try {
      Dataset data = read_dataset(tree / "set", {.splits = {kSplitNames.begin(), kSplitNames.end()},
                                                 .choices = {.unlabelled_are_background = true}});
      data.list_blemishes(true);
      const auto left_out = std::ranges::count_if(data.warnings, [](const std::string& line) {
        return line.find(".png: ") != std::string::npos && line.find("left out") != std::string::npos;
      });
      CHECK_MESSAGE(
          data.train.size() + data.valid.size() + data.test.size() + left_out + std::ssize(data.errors) >= kPhotos,
          "trial ", trial);
    } catch (const Error& refusal) {
      CHECK(refusal.kind() == ErrorKind::data);
    }
  }
}

}  // namespace
}  // namespace dusknet
