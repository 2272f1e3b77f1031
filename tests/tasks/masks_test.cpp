// Segmentation, from its data to its answers.

#include <cmath>
#include <filesystem>

#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/json.h"
#include "tools/train/loader.h"
#include "tools/vision/mask.h"

namespace dusknet {
namespace {

TEST_CASE("the loss on masks has the gradient of its own value, whatever comes before it") {
  for (const auto& [channels, layers] : {std::pair(3, "[cost]"),
                                         {1, "[cost]"},
                                         {1, "[activation] activation=logistic [cost]"},
                                         {3, "[activation] activation=logistic [cost]"},
                                         {3, "[softmax] spatial=1"},
                                         {3, "[softmax] spatial=1 [cost]"}}) {
    const Case tested{{2, channels, 1, 3}, layers};
    INFO(tested.input.c, " ", tested.layers);
    TestNetwork net(tested);
    const Targets targets{.masks = {0, 1, kIgnoredPixel, 1, 1, 0}};
    const auto loss_at = [&](const Values& x) {
      Loss loss;
      net.learn(x, targets, &loss);
      return loss.total();
    };
    const Values x = net.random_input(), dx = net.learn(x, targets);
    check_gradients(x, dx.data(), loss_at);
    CHECK(dx[2] == 0);
    CHECK((dx[0] > 0) == (channels == 1));
    // Five pixels, three to an image, with every class as likely.
    if (channels == 3) CHECK(loss_at(Values(x.size())) == doctest::Approx(5 * std::log(3) / 3));
  }
}

TEST_CASE("masks are learnt, scored, written and resumed") {
  const Folder folder;
  folder.add_segmenter("flip=1");
  folder.output("train net.cfg data --out run");
  const Json scores = Json::parse(folder.output("eval run data --json"));
  CHECK(scores["mean_iou"] > 0.95);
  CHECK(scores["classes"][2]["name"] == "green");
  CHECK_HAS(folder.read("run/report.html"), "The worst photos");

  CHECK_HAS(folder.output("predict run data/images/1.png --draw drawn"),
            "green        32.0%\n  the mask is predicted-masks/1.png");
  const Mask truth = load_mask(folder / "data/masks/1.png").mask,
             written = load_mask(folder / "predicted-masks/1.png").mask;
  CHECK(written.classes == truth.classes);
  CHECK(Model::load(folder / "run").segment(Image::load(folder / "data/images/1.png")).classes == written.classes);
  folder.write("mine/1.png", "a mask that someone drew");
  CHECK_HAS(folder.run("predict run data/images/1.png --masks mine").err, "would be overwritten");
  folder.output("export run run.onnx");
  CHECK(Model::load(folder / "run.onnx").task() == TaskKind::segment);

  folder.output("train net.cfg data --out halves --steps 70");
  folder.output("train net.cfg data --out halves --resume");
  CHECK(folder.read("halves/last.weights") == folder.read("run/last.weights"));

  // The background has no name, and the scored photo lacks the last class.
  folder.write("some/classes.txt", "red\ngreen\n");
  folder.write("some/images/0.png", folder.read("data/images/0.png") + ' ');
  folder.write("some/masks/0.png", folder.read("data/masks/0.png"));
  CHECK(Json::parse(folder.output("eval run some --json"))["mean_iou"] > 0.95);

  folder.write("data/classes.txt", "background\ngreen\nred\n");
  CHECK(Json::parse(folder.output("eval run data --json"))["classes"][1]["iou"] < 0.05);
}

TEST_CASE("masks as people save them") {
  const Folder folder;
  folder.write("set/images/a.png", noise(4, 1, 3, 1));
  const std::string path = folder.write("set/masks/a.png", "");
  const auto read = [&](int filters) {
    const Blueprint blueprint =
        blueprint_of(formatted("[net] width=4 height=2 channels=3 [conv] filters={} [cost]", filters));
    Dataset data = read_dataset(folder / "set", request_for(blueprint));
    data.require_sound(ignore_warning);
    return data.train.mask(0).classes;
  };
  using Bytes = std::vector<std::uint8_t>;
  const auto from = [&](int filters, const Bytes& bytes) {
    save_bitmap({4, 1, static_cast<int>(bytes.size() / 4), false, bytes}, path, kCopied);
    return read(filters);
  };
  CHECK(from(3, {0, 1, 2, 255}) == Bytes{0, 1, 2, 255});
  CHECK(from(2, {0, 1, 1, 255}) == Bytes{0, 1, 1, 255});
  CHECK(from(2, {0, 255, 0, 255}) == Bytes{0, 1, 0, 1});
  CHECK(from(1, {3, 100, 250, 255}) == Bytes{0, 0, 1, 1});
  CHECK(from(3, {0, 0, 0, 2, 2, 2, 1, 1, 1, 0, 0, 0}) == Bytes{0, 2, 1, 0});
  for (const int classes : {2, 5}) {
    save_mask({4, 1, {1, 0, 0, 1}}, classes, path);
    CHECK(read(classes) == Bytes{1, 0, 0, 1});
  }
  folder.write("set/images/b.png", noise(4, 1, 3, 2));
  const std::string other = folder.write("set/masks/b.png", Bitmap{4, 1, 1, false, {0, 1, 1, 0}});
  CHECK(from(2, {0, 255, 0, 255}) == Bytes{0, 1, 0, 1});
  std::remove(other.c_str());
  folder.write("flow/train/a.jpg", noise(4, 1, 3, 1));
  folder.write("flow/train/a_mask.png", noise(4, 1, 1, 1, 1, 2));
  folder.write("flow/train/_classes.csv", "Pixel Value, Class\n0, background\n1, crack\n");
  CHECK_HAS(read_dataset(folder / "flow", {}).summary(), "1 training images; 2 classes (background, crack)");
  CHECK_FAILS(from(3, {0, 1, 2, 4}), "a.png: has class 4, which needs an output of 4x2x5, but");
  CHECK_FAILS(from(3, {0, 0, 0, 9, 0, 0, 1, 1, 1, 0, 0, 0}), "is in colour");
  save_bitmap(noise(1, 4, 1, 1, 0, 2), path, kCopied);
  CHECK_FAILS(read(2), "is 1x4, but its photo is 4x1");
  folder.add_classifier();
  CHECK_HAS(folder.run("train net.cfg set").err,
            "has masks, which needs an output of WIDTHxHEIGHTxCLASSES, but net.cfg gives 1x1x2");
}

TEST_CASE("greys that cover areas are classes, and greys along an edge are not") {
  const Folder folder;
  folder.write("set/images/a.png", noise(32, 32, 3, 1));
  const auto read = [&](const std::string& name, const auto& value_at) {
    Bitmap mask{.width = 32, .height = 32, .channels = 1};
    for (int i = 0; i < 32 * 32; ++i) mask.bytes.push_back(static_cast<std::uint8_t>(value_at(i % 32, i / 32)));
    std::filesystem::remove_all(folder / "set/masks");
    folder.write("set/masks/" + name, mask);
    return read_dataset(folder / "set", {.cfg = "net.cfg",
                                         .task = TaskKind::segment,
                                         .output = {.n = 1, .c = 2, .h = 32, .w = 32},
                                         .classes = 2})
        .train.mask(0)
        .classes;
  };
  const char* const misfit = "has class 170, which needs an output of 32x32x171, but net.cfg gives 32x32x2";
  CHECK_FAILS(read("a.png", [](int x, int) { return x / 8 * 85; }), misfit);
  CHECK_FAILS(read("a.png", [](int x, int) { return x % 8 == 4 ? x / 8 * 85 : 0; }), misfit);
  CHECK_FAILS(read("a.png", [](int x, int) { return x < 24 ? x / 8 : 250; }), "has class 250");

  const auto disc = [](int x, int y) { return 10.2 - std::hypot(x - 16, y - 16); };  // positive inside
  const auto sharp = [&](int x, int y) { return disc(x, y) > 0 ? 255 : 0; };
  const std::vector<std::uint8_t> expected = read("a.png", sharp);
  CHECK(read("a.jpg", sharp) == expected);
  for (const double softness : {1.0, 6.0})
    CHECK(read("a.png", [&](int x, int y) { return clamped(128 + 256 * disc(x, y) / softness, 0.0, 255.0); }) ==
          expected);
}

TEST_CASE("augmentation moves a photo and its mask together") {
  // Each pixel's class is its red, in blocks.
  Bitmap photo{96, 48, 3, false, {}};
  Mask mask{96, 48, {}};
  for (int pixel = 0; pixel < 96 * 48; ++pixel) {
    mask.classes.push_back((pixel % 96 / 32 + pixel / 96 / 24) % 2);
    photo.bytes.insert(photo.bytes.end(), {static_cast<std::uint8_t>(255 * mask.classes.back()), 0, 0});
  }
  const Split split{
      .channels = 3,
      .examples = {{.cached = std::make_shared<Bitmap>(photo), .cached_mask = std::make_shared<Mask>(mask)}}};
  ThreadPool pool(1);
  for (const std::string keys : {"", "letter_box=1 flip=1", "flip=1 max_ratio=2 min_ratio=.7 angle=40 aspect=1.3",
                                 "letter_box=1 letter_box_place=top_left angle=20"}) {
    INFO(keys);
    const Blueprint blueprint =
        blueprint_of("[net] width=32 height=24 channels=3 interpolation=linear " + keys + " [conv] filters=2 [cost]");
    const TrainConfig& config = blueprint.training();
    Loader loader(split, blueprint, config, 20, pool);
    loader.start({.step = 1});
    const Minibatch& batch = loader.take();
    double wrong = 0, ignored = 0;
    for (size_t i = 0; i < batch.targets.masks.size(); ++i) {
      const int truth = batch.targets.masks[i];
      const bool is_fill = batch.pixels[3 * i + 1] > 0.25F;
      ignored += truth == kIgnoredPixel ? 1 : 0;
      if (is_fill ? truth != kIgnoredPixel : truth != (batch.pixels[3 * i] > 0.5F ? 1 : 0)) ++wrong;
    }
    CHECK(wrong < 0.005 * 20 * 32 * 24);
    CHECK((ignored > 0) == !keys.empty());
  }
}

}  // namespace
}  // namespace dusknet
