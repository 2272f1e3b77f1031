#include <clocale>
#include <thread>

#include "dusknet/dusknet.h"
#include "engine/network/weights_file.h"
#include "support/folder.h"
#include "support/rig.h"

namespace dusknet {
namespace {

Values flat(const std::vector<Detection>& found) {
  Values numbers;
  for (const auto& [class_id, score, box] : found)
    numbers.insert(numbers.end(), {static_cast<float>(class_id), score, box.x, box.y, box.width, box.height});
  return numbers;
}

struct Detector {
  Detector() {
    folder.add_detector();
    const TestNetwork net(Blueprint::load(folder / "net.cfg"), {}, cpu_backend, 1);
    save_weights(net.parameters, folder / "w", 0, net.blueprint.size());
    folder.write("a.png", pixels);
  }
  Model load() const { return Model::load(folder / "net.cfg", folder / "w", {.threads = 2}); }
  Image image() const { return Image::load(folder / "a.png"); }

  Folder folder;
  Bitmap pixels = noise(21, 13, 3, 1);
};

TEST_CASE_FIXTURE(Detector, "paths, bytes and strided pixels give the same boxes, singly and in batches") {
  const std::string weights = folder.read("w"), png = folder.read("a.png");
  const Model model = Model::from_memory(folder.read("net.cfg"), std::as_bytes(std::span(weights)));
  const Values expected = flat(load().detect(image(), {.threshold = 0.1F}));
  REQUIRE(!expected.empty());
  std::vector<std::uint8_t> bgra(size_t{13} * 100);
  for (int i = 0; i < 21 * 13 * 3; ++i) bgra[i / 63 * 100 + i % 63 / 3 * 4 + 2 - i % 3] = pixels.bytes[i];
  const std::vector images{Image::decode(std::as_bytes(std::span(png))),
                           Image::from_pixels(bgra, 21, 13, PixelFormat::bgra, 100)};
  for (const std::vector<Detection>& found : model.detect(images, {.threshold = 0.1F}))
    CHECK(difference(flat(found), expected) < 1e-5);
  CHECK(flat(model.detect(image(), {.threshold = 0.1F, .letterbox = true})) != expected);
}

TEST_CASE_FIXTURE(Detector, "eight threads on one model give one thread's results") {
  const Model model = load();
  const Image picture = image();
  const Values expected = flat(model.detect(picture, {.threshold = 0.1F}));
  std::atomic<int> same = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 25; ++i) same += flat(model.detect(picture, {.threshold = 0.1F})) == expected ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(same == 200);
}

bool has_comma_locale() {
  const bool found = std::setlocale(LC_ALL, "de_DE.UTF-8") != nullptr;
  std::setlocale(LC_ALL, "C");
  return found;
}

TEST_CASE_FIXTURE(Detector, "a host's decimal comma changes nothing" * doctest::skip(!has_comma_locale())) {
  folder.add_detector("", "anchors=12.5,7.25 scale_x_y=1.1");
  const Values expected = flat(load().detect(image(), {.threshold = 0.1F}));
  std::setlocale(LC_ALL, "de_DE.UTF-8");
  CHECK(flat(load().detect(image(), {.threshold = 0.1F})) == expected);
  CHECK(std::string(std::localeconv()->decimal_point) == ",");
  std::setlocale(LC_ALL, "C");
}

TEST_CASE("a classifier ranks its classes") {
  const Model model = Model::from_memory(cfg_text("[net] width=2 height=2 channels=3 [avgpool] [softmax]"), {});
  const std::vector<std::uint8_t> pixel{10, 250, 90};
  const std::vector<Classification> ranked = model.classify(Image::from_pixels(pixel, 1, 1, PixelFormat::rgb), 2);
  CHECK((ranked.size() == 2 && ranked[0].class_id == 1 && ranked[1].class_id == 2));
}

TEST_CASE_FIXTURE(Detector, "misuse throws an Error with its kind and place") {
  CHECK_FAILS(load().classify(image()), "call detect");
  CHECK_FAILS(load().detect(image(), {.threshold = 25}), "from 0 to 1");
  CHECK_FAILS(load().forward(Tensor{{1, 3, 8, 8}, Values(5)}), "needs 192");
  CHECK_FAILS(Image::from_pixels(pixels.bytes, 21, 14, PixelFormat::rgb), "do not hold 14 rows");
  try {
    Model::load(folder.write("bad.cfg", "[net]\nwidth=x"), folder / "w");
    FAIL("no error");
  } catch (const Error& error) {
    CHECK((error.kind() == ErrorKind::cfg && error.file() == folder / "bad.cfg" && error.line() == 2));
  }
}

}  // namespace
}  // namespace dusknet
