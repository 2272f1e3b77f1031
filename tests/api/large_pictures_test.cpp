// The short cuts around the network give what the plain way does.

#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/inference/predictor.h"
#include "tools/vision/encoding.h"

namespace dusknet {
namespace {

TEST_CASE("a PNG comes back exactly, and a JPEG nearly") {
  for (int seed = 0; seed < 12; ++seed) {
    Random random = seeded(seed);
    const Bitmap picture =
        noise(1 + random.below(300), 1 + random.below(300), 1 + seed % 4, seed, 0, seed < 4 ? 1 : 256);
    CHECK(decode_bitmap(encode_png(picture, kDrawn), "a", 0).bytes == picture.bytes);
  }
  const Bitmap smooth = noise(400, 300, 3, 1, 100, 104), again = decode_bitmap(encode_jpeg(smooth, kDrawn), "a", 0);
  CHECK(std::ranges::equal(again.bytes, smooth.bytes, [](int a, int b) { return std::abs(a - b) < 8; }));
  CHECK_FAILS(encode_jpeg(noise(70000, 1, 1, 1)), "use PNG");
}

TEST_CASE("a view of a caller's pixels gives what their copy does") {
  const Folder folder;
  folder.add_detector();
  folder.output("train net.cfg data --out run --steps 1");
  const Model model = Model::load(folder / "run");
  const Bitmap rows = noise(50, 37, 4, 1);
  for (const PixelFormat format : {PixelFormat::grey, PixelFormat::rgb, PixelFormat::bgr, PixelFormat::bgra}) {
    const Image view = Image::view_of(rows.bytes, 45, 37, format, rows.row_bytes()),
                copy = Image::from_pixels(rows.bytes, 45, 37, format, rows.row_bytes());
    CHECK(view.rgb() == copy.rgb());
    for (const int tile_size : {0, 24}) {
      const DetectOptions options{.threshold = 0.001F, .tile_size = tile_size};
      const std::vector<Detection> found = model.detect(view, options);
      CHECK((!found.empty() &&
             std::ranges::equal(found, model.detect(copy, options), {}, &Detection::score, &Detection::score)));
    }
    view.save(folder / "view.png");
    CHECK(Image::load(folder / "view.png").rgb() == copy.rgb());
  }
}

TEST_CASE("padding is left out in whole strides, and the boxes on the photo stay as they were") {
  for (const char* place : {"center", "top_left"}) {
    const auto found = [&](int trim, Size size) {
      TestNetwork net(
          blueprint_of(formatted("[net] width=320 height=320 channels=3 letter_box=1 interpolation=linear "
                                 "letter_box_place={} letter_box_trim={} "
                                 "[conv] filters=6 size=32 stride=32 activation=linear [yolo] classes=1 anchors=9,9",
                                 place, trim)),
          {1, 3, 320, 320}, cpu_backend, 1);
      Predictor predictor(net.parameters);
      predictor.resize(size);
      const PreparedImage image = predictor.prepare(noise(200, 90, 3, 1), std::nullopt);
      predictor.run({&image, 1});
      Values numbers{static_cast<float>(image.trimmed.height)};
      for (const Detection& object : predictor.answer(0, {{.threshold = 0}}).objects) {
        if (object.box.y > 0.1F && object.box.y < 0.9F)
          numbers.insert(numbers.end(), {object.score, object.box.x, object.box.y, object.box.height});
      }
      return numbers;
    };
    Values trimmed = found(32, {320, 320}), whole = found(0, {320, 320});
    CHECK(std::exchange(trimmed[0], 0) == (place == std::string("center") ? 192 : 160));
    CHECK(std::exchange(whole[0], 0) == 320);
    CHECK((whole.size() > 100 && difference(trimmed, whole) < 1e-3));
    CHECK(found(32, {352, 352})[0] == 352);
  }
}

}  // namespace
}  // namespace dusknet
