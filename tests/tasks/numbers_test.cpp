// Regression, from its data to its answers.

#include "dusknet/c.h"
#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/json.h"
#include "tools/train/loader.h"

namespace dusknet {
namespace {

TEST_CASE("numbers of any scale are learnt, and come back in their own units from every front") {
  const Folder folder;
  folder.add_regressor();
  folder.output("train net.cfg data --out run");
  const Json scores = Json::parse(folder.output("eval run data --json"));
  CHECK(scores["images"] == 6);
  CHECK(scores["skill"] > 0.8);
  for (const Json& own : scores["classes"]) CHECK(own["mean_error"] < 0.2 * own["guess_error"].get<double>());
  CHECK_HAS(folder.read("run/report.html"), "guess_error");
  CHECK_HAS(folder.output("predict run data/images/20.png --draw drawn"), "  light  1.1");

  const Image photo = Image::load(folder / "data/images/20.png");
  const Values numbers = Model::load(folder / "run").regress(photo);
  CHECK(std::abs(numbers.at(0) - 1120000) < 10000);
  CHECK(std::abs(numbers.at(1) + 0.02) < 0.002);
  CHECK(Json::parse(folder.output("predict run data/images/20.png --json"))[0]["objects"][1]["value"].get<float>() ==
        numbers[1]);
  CHECK(Model::load(folder / "run").evaluate(folder / "data").skill == doctest::Approx(scores["skill"].get<double>()));
  // The units are in the weights, so they need nothing else of the run.
  CHECK(
      Model::load(folder / "net.cfg", folder.write("alone.weights", folder.read("run/best.weights"))).regress(photo) ==
      numbers);
  folder.output("export run run.onnx");
  CHECK(Model::load(folder / "run.onnx").regress(photo) == numbers);
  CHECK_FAILS(Model::load(folder / "run").classify(photo), "call regress");

  dusknet_model* model = nullptr;
  dusknet_image* image = nullptr;
  dusknet_model_open((folder / "run").c_str(), nullptr, &model);
  dusknet_image_load((folder / "data/images/20.png").c_str(), &image);
  Values from_c(2);
  CHECK(dusknet_regress(model, image, from_c.data(), 1) == DUSKNET_ERROR_ARGUMENT);
  CHECK(dusknet_regress(model, image, from_c.data(), 2) == DUSKNET_OK);
  CHECK(from_c == numbers);
  dusknet_image_free(image);
  dusknet_model_free(model);

  SUBCASE("and resuming is exact") {
    folder.output("train net.cfg data --out halves --steps 70");
    folder.output("train net.cfg data --out halves --resume");
    CHECK(folder.read("halves/last.weights") == folder.read("run/last.weights"));
  }
  SUBCASE("and training goes on from them") {
    folder.output("train net.cfg data --out more --weights run --steps 1");
    CHECK(Model::load(folder / "net.cfg", folder / "more/last.weights").evaluate(folder / "data").skill > 0.6);
  }
  SUBCASE("and columns are paired by name") {
    std::string table = "dark,photo,light\n";
    for (int i = 0; i < 30; ++i) table += formatted("{},{}.png,{}\n", -0.001 * i, i, 6000 * i + 1000000);
    folder.write("data/labels.csv", table);
    CHECK(Json::parse(folder.output("eval run data --json")) == scores);
  }
}

TEST_CASE("tables of numbers, as people save them") {
  const Folder folder;
  for (const char* name : {"1.png", "2.png", "3.png"})
    folder.write(formatted("set/images/{}", name), noise(4, 4, 3, 1));
  const auto read = [&](const std::string& table) {
    folder.write("set/table.csv", table);
    Dataset data = read_dataset(folder / "set", {});
    data.require_sound(ignore_warning);
    Values all;
    for (const Example& example : data.train.examples)
      all.insert(all.end(), example.numbers.begin(), example.numbers.end());
    return all;
  };
  for (const char* table :
       {"file,size\n1.png,2.5\n2.png,3\n", "1.png,2.5\n2.png,3",
        "\357\273\277file;size\r\n1.png;2,5\r\n2.png;3\r\n;\r\n",
        "size\tfile\n2.5\tD:\\photos\\images\\1.png\n3\timages/2.png\n", ",id,size\n0,1,2.5\n1,2,3\n",
        "\"file\", \"note\", size\n\"1.png\",\"a, \"\"b\"\"\", 2.5\n2.png,,3e0\n", "sep=;\n1.PNG;2.5\n002;3\n;\n;\n;\n",
        "size,Unnamed: 0,id\n2.5,2,1\n3,1,2\n", "1.png,\"two\nlines\",2.5\n2.png,one,3\n",
        "file,size,split\n1.png,2.5,train\n3.png,7,val\n2.png,3,train\n"}) {
    INFO(std::string(table));
    CHECK(read(table) == Values{2.5, 3});
  }
  CHECK_FAILS(read("file,size\n1.png,2,5\n2.png,3\n"), "table.csv:2: has 3 cells");
  CHECK_FAILS(read("file,size\n1.png,2\n2.png,\n3.png,1\n"), "table.csv:3: '' in column 2 is not a number");
  CHECK_FAILS(read("1.png;900\n2.png;1.100\n"), "table.csv:2: '1.100' could be a decimal");
  CHECK_FAILS(read("images/1.png,1\nother/2.png,2\n"), "there is no photo 'other/2.png'");
  CHECK_FAILS(read_dataset(folder.write("set/table.csv", "1.png,5 kg\n"), {}),
              "table.csv has no column of plain numbers");
  CHECK_FAILS(read("4.png,2\n2.png,1\n"), "table.csv:1: there is no photo '4.png'");
  CHECK_FAILS(read("1.png,2\n1.png,1\n"), "other numbers than an earlier row");
}

TEST_CASE("numbers in text files, and networks that do not fit them") {
  const Folder folder;
  folder.add_regressor();
  for (int i = 0; i < 4; ++i) {
    folder.write(formatted("beside/{}.png", i), noise(4, 4, 3, i));
    folder.write(formatted("beside/{}.txt", i), formatted("{}\n-2 7.5\n", i));
  }
  CHECK(read_dataset(folder / "beside", {}).train.examples.at(3).numbers == Values{3, -2, 7.5});
  CHECK_HAS(folder.run("train net.cfg beside").err, "needs an output of 1x1x3, but net.cfg gives 1x1x2");
  const std::string cfg = folder.read("net.cfg");
  folder.write("soft.cfg", cfg.substr(0, cfg.find("[cost]")) + "[softmax]\n");
  CHECK_HAS(folder.run("train soft.cfg data").err, "needs an output of 1x1xNUMBERS, but soft.cfg gives 1x1x2");
  folder.write("squashed.cfg", cfg.substr(0, cfg.find("activation=linear")) + "[cost]\n");
  CHECK_HAS(folder.run("check squashed.cfg data").out, "cannot learn a number such as");
}

TEST_CASE("a network that ends in [cost] is a classifier if its data has classes") {
  const Folder folder;
  folder.add_classifier();
  const std::string cfg = folder.read("net.cfg");
  folder.write("net.cfg", cfg.substr(0, cfg.find("[softmax]")) + "[cost]\n");
  folder.output("train net.cfg data --out run");
  CHECK_HAS(folder.output("eval run data"), "top1 1.0");
  CHECK_HAS(folder.output("eval net.cfg run/last.weights data"), "top1 1.0");
}

TEST_CASE("a regressor's samples are what prediction sees, unless the cfg asks for more") {
  const auto photo = std::make_shared<Bitmap>(noise(31, 17, 3, 1));
  const Split split{.channels = 3, .examples = {{.numbers = {1}, .cached = photo}}};
  ThreadPool pool(1);
  for (const std::string keys : {"", "letter_box=1", "flip=1", "max_ratio=1.5", "angle=10"}) {
    const Blueprint blueprint =
        blueprint_of("[net] width=8 height=8 channels=3 " + keys + " [connected] activation=linear [cost]");
    const TrainConfig& config = blueprint.training();
    Values whole(blueprint.input().count()), expected;
    fit_image(*photo, blueprint.preparation(), dense_view(blueprint.input(), whole.data()));
    for (int i = 0; i < 16; ++i) expected.insert(expected.end(), whole.begin(), whole.end());
    Loader loader(split, blueprint, config, 16, pool);
    loader.start({.step = 1});
    CHECK(blueprint.preparation().fit != Fit::centre_crop);
    CHECK((loader.take().pixels == expected) == (keys.empty() || keys == "letter_box=1"));
  }
}

}  // namespace
}  // namespace dusknet
