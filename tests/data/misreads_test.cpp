// Datasets that could be read wrongly in silence, and ordinary ones that must not be refused.

#include "support/folder.h"
#include "tools/data/class_names.h"
#include "tools/data/holdout.h"
#include "tools/data/image_cache.h"

namespace dusknet {
namespace {

using Names = std::vector<std::string>;

struct Photos : Folder {
  void add(const std::string& name, int width = 16, int height = 16) {
    write("set/" + name, noise(width, height, 3, ++count));
  }

  Dataset read(const DataRequest& request = {}) const {
    Dataset data = read_dataset(*this / "set", request);
    ThreadPool pool(1);
    decode_all(data, 0, pool, [](int, int) { return true; });
    settle_validation(data);
    data.require_sound(warnings.collect());
    return data;
  }

  // Its first box, as left, top, width and height in pixels.
  std::array<int, 4> first_box() const {
    const Example example = read().train.examples.at(0);
    const auto [left, top, width, height] = example.truths.at(0).box.in_pixels(example.size.width, example.size.height);
    return {left, top, width, height};
  }

  void coco(const std::string& image, const std::string& box) const {
    write(
        "set/instances_train.json",
        formatted(
            R"({{"images": [{{"id": 1, {}}}], "categories": [{{"id": 1, "name": "a"}}], "annotations": [{{"image_id": 1, "category_id": 1, {}}}]}})",
            image, box));
  }

  int count = 0;
  mutable Warnings warnings;
};

constexpr const char* kVocBox =
    "<name>a</name><bndbox><xmin>24</xmin><ymin>54</ymin><xmax>104</xmax><ymax>74</ymax></bndbox>";

TEST_CASE_FIXTURE(Photos, "LabelMe's shapes give their enclosing boxes") {
  for (const auto& [shape, box] :
       {std::pair{R"("rectangle", "points": [[30, 40], [10, 20]])", std::array{10, 20, 20, 20}},
        {R"("polygon", "points": [[5, 9], [50, 20], [10, 30]])", {5, 9, 45, 21}},
        {R"("circle", "points": [[30, 30], [33, 34]])", {25, 25, 10, 10}}}) {
    add("monday/a.png", 64, 64);
    write("set/monday/a.json", formatted(R"({{"shapes": [{{"label": "disc", "shape_type": {}}}]}})", shape));
    CHECK(first_box() == box);
  }
  CHECK(read().names == Names{"disc"});
}

TEST_CASE("boxes in a format that we do not read never make a classifier of the folders") {
  const std::array<const char*, 3> files[] = {
      {"annotations.xml", "<annotations><image><box/></image></annotations>", "CVAT"},
      {"export.json", R"([{"result": [{"type": "rectanglelabels"}]}])", "Label Studio"},
      {"monday/labels.csv", "filename,class,xmin,ymin,xmax,ymax", "TensorFlow"}};
  for (const auto& [name, text, format] : files) {
    Photos photos;
    photos.add("monday/a.png");
    photos.add("tuesday/b.png");
    photos.write(formatted("set/{}", name), text);
    CHECK_FAILS(photos.read(), format);
  }
}

TEST_CASE_FIXTURE(Photos, "a turned box becomes its enclosing one") {
  add("a.png", 128, 128);
  SUBCASE("in COCO") {
    coco(R"("file_name": "a.png")", R"("bbox": [24, 54, 80, 20], "attributes": {"rotation": 90.0})");
  }
  SUBCASE("in VOC") {
    write("set/a.xml", formatted("<annotation><object>{}<attributes><attribute><name>rotation</name><value>90</value></"
                                 "attribute></attributes></object></annotation>",
                                 kVocBox));
  }
  CHECK(first_box() == std::array{54, 24, 20, 80});
}

TEST_CASE_FIXTURE(Photos, "a phone photo's boxes are upright, whichever size the file gives") {
  add("a.jpg", 400, 300);
  using namespace std::string_literals;
  write("set/a.jpg", Folder::read("set/a.jpg")
                         .insert(2,
                                 "\xFF\xE1\0\x22"
                                 "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s));
  const char* stored = R"("file_name": "a.jpg", "width": 400, "height": 300)";
  coco(stored, R"("bbox": [50, 290, 100, 100])");
  CHECK(first_box() == std::array{50, 290, 100, 100});
  coco(stored, R"("bbox": [290, 50, 100, 40])");  // which has no room on the upright photo
  CHECK(first_box() == std::array{210, 290, 40, 100});
}

TEST_CASE("nested class folders") {
  const auto classes_of = [](const Names& outer, const Names& inner, const char* names = nullptr) {
    Photos photos;
    for (const std::string& first : outer) {
      for (const std::string& second : inner) photos.add(formatted("{}/{}/a.png", first, second));
    }
    if (names != nullptr) photos.write("set/classes.txt", names);
    return photos.read().names;
  };
  const Names animals{"cat", "dog"}, days{"day1", "day2"}, places{"house", "yard"};
  CHECK((classes_of(days, animals) == animals && classes_of(animals, days) == animals));
  CHECK_FAILS(classes_of(places, animals), "either could be the classes");
  CHECK((classes_of(places, animals, "cat\ndog") == animals && classes_of(animals, places, "cat\ndog") == animals));
}

TEST_CASE("transparency is blended on white") {
  const Bitmap sketch{.width = 3, .height = 1, .channels = 4, .bytes = {0, 0, 0, 0, 0, 0, 0, 255, 0, 0, 200, 51}};
  CHECK(with_channels(sketch, 3).bytes == std::vector<std::uint8_t>{255, 255, 255, 0, 0, 0, 204, 204, 244});
  const Bitmap padded{.width = 1, .height = 1, .channels = 4, .bytes = {1, 2, 3, 0}};
  CHECK(with_channels(padded, 3).bytes == std::vector<std::uint8_t>{1, 2, 3});
}

TEST_CASE_FIXTURE(Photos, "a yaml says what belongs to the dataset, and its last word counts") {
  for (const char* photo : {"train/images/a", "newer/images/b", "newer/images/c", "valid/images/d", "test/images/e"}) {
    add(formatted("{}.png", photo));
    write(formatted("set/{}.txt", photo), "1 .5 .5 .2 .2");
  }
  write("set/data.yaml", "train: train/images\nval: valid/images\nnc: 3\ntrain: newer/images\n");
  const Dataset data = read({.splits = {kSplitNames.begin(), kSplitNames.end()}});
  CHECK((data.train.size() == 2 && data.test.size() == 0 && data.classes() == 3));
  CHECK_HAS(warnings.text, "data.yaml:4: 'train' is given twice");
}

TEST_CASE_FIXTURE(Photos, "many photos with no label file are left out, unless they are said to show nothing") {
  for (int i = 0; i < 10; ++i) add(formatted("images/{}.png", i));
  for (int i = 0; i < 3; ++i) write(formatted("set/labels/{}.txt", i), "0 .5 .5 .2 .2");
  CHECK(read().train.size() == 3);
  CHECK_HAS(warnings.text, "7 of 10 photos have no label file");
  CHECK(read({.choices = {.unlabelled_are_background = true}}).train.size() == 10);
  write("set/images/0.txt", "0 .1 .1 .2 .2");
  CHECK_FAILS(read(), "labels the same photo");
}

TEST_CASE_FIXTURE(Photos, "VOC's folders may be deep") {
  add("JPEGImages/north/may/a.png", 128, 128);
  write("set/Annotations/north/may/a.xml", formatted("<annotation><object>{}</object></annotation>", kVocBox));
  CHECK(first_box() == std::array{24, 54, 80, 20});
}

TEST_CASE_FIXTURE(Photos, "strays among class folders: a GIF, unlabelled test photos, and our own drawings") {
  std::string split;
  SUBCASE("with splits") { split = "train/"; }
  SUBCASE("with none") {}
  add(split + "cat/a.png");
  add("test/b.png");
  using namespace std::string_literals;
  write("set/" + split + "dog/c.gif", "GIF89a\1\0\1\0\x80\0\0\xFF\0\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"s);
  save_bitmap(noise(8, 8, 3, 1), write("set/" + split + "drawn/a.png", ""));
  const Dataset data = read();
  CHECK((data.names == Names{"cat", "dog"} && data.train.size() == 2));
  CHECK(data.train.image(1)->bytes == std::vector<std::uint8_t>{255, 0, 0});
  CHECK_HAS(warnings.text, "test/b.png: a picture has no labels");
}

TEST_CASE("names survive a names file, and match under other spellings") {
  CHECK(tidied_names({"cat ", "two\nlines", " ", "cat", "#"}) == Names{"cat (0)", "two lines", "2", "cat", "#"});
  CHECK(match_classes({"Sofa", "potted plant", "B", "b", "fox"}, {"b", "pottedplant", "couch", "B"}) ==
        std::vector{2, 1, 3, 0, kNoClass});
}

// Smooth, as photos are, and moved by `shift` pixels.
Bitmap scene(int seed, int shift) {
  const Values waves = random_values(9, seed, -0.2F, 0.2F);
  Bitmap image{.width = 48, .height = 48, .channels = 3};
  for (int i = 0; i < 48 * 48 * 3; ++i) {
    const float* wave = &waves[static_cast<size_t>(i % 3) * 3];
    const int x = i / 3 % 48 + shift, y = i / 3 / 48;
    image.bytes.push_back(static_cast<std::uint8_t>(
        128 + 100 * std::sin(wave[0] * static_cast<float>(x) + wave[1] * static_cast<float>(y) + 30 * wave[2])));
  }
  return image;
}

TEST_CASE_FIXTURE(Photos,
                  "a clip's frames stay on one side of the holdout, and a given split that leaks is pointed out") {
  for (int i = 0; i < 60; ++i) write(formatted("set/{}/case{}/image.png", i % 2, i), scene(i % 10, i / 10));
  const Dataset data = read({.choices = {.holdout = 0.2}});
  std::map<int, int> frames;
  for (const Example& example : data.valid.examples) ++frames[example.path[example.path.rfind('/') - 1]];
  CHECK((frames.size() == 2 && frames.begin()->second == 6 &&
         data.valid.class_counts(2, TaskKind::classify) == std::vector{6, 6}));
  CHECK(warnings.text.empty());

  Photos split;
  for (const int id : {0, 1}) split.write(formatted("set/train/{}/a.png", id), scene(id, 0));
  split.write("set/valid/0/copy.jpg", scene(0, 0));
  split.read();
  CHECK_HAS(split.warnings.text, "copy.jpg: an image is nearly the same as a training one");
}

TEST_CASE_FIXTURE(Photos, "every class is on both sides of the holdout where it can be") {
  for (int id = 0; id < 9; ++id) {
    for (int i = 0; i < std::array{1, 2, 5}[id % 3]; ++i) add(formatted("c{}/{}.png", id, i));
  }
  const Dataset data = read({.choices = {.holdout = 0.2}});
  CHECK(data.valid.class_counts(9, TaskKind::classify) == std::vector{0, 1, 1, 0, 1, 1, 0, 1, 1});
}

}  // namespace
}  // namespace dusknet
