#include <webp/encode.h>
#include <zlib.h>

#include "support/folder.h"
#include "tools/vision/resample.h"

namespace dusknet {
namespace {

using namespace std::string_literals;

Values fitted(const Bitmap& bitmap, Fit fit, Shape shape) {
  Values values(shape.count());
  fit_image(bitmap, {.fit = fit}, dense_view(shape, values.data()));
  return values;
}

std::string png_chunk(const std::string& body) {
  const auto big_endian = [](size_t value) {
    return std::string{static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
                       static_cast<char>(value)};
  };
  return big_endian(body.size() - 4) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

// One row of two pixels.
std::string png(char depth, char colour_type, const std::string& row, const std::string& palette = "") {
  std::string packed(100, '\0'), line = '\0' + row;
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(line.data()), line.size());
  return "\x89PNG\r\n\x1A\n" +
         png_chunk(std::string("IHDR\0\0\0\2\0\0\0\1", 12) + depth + colour_type + std::string(3, '\0')) +
         (palette.empty() ? "" : png_chunk("PLTE" + palette)) + png_chunk("IDAT" + packed.substr(0, size)) +
         png_chunk("IEND");
}

TEST_CASE("grey, palette, alpha and 16-bit images become the network's channels") {
  const auto read = [](const std::string& bytes, int channels) {
    return fitted(decode_bitmap(bytes, "a.png", 0), Fit::stretch, {1, channels, 1, 2});
  };
  CHECK(difference(read(png(8, 0, "\x33\xFF"), 3), {0.2F, 0.2F, 0.2F, 1, 1, 1}) < 1e-6);
  CHECK(difference(read(png(8, 0, "\x33\xFF"), 4), {0.2F, 0.2F, 0.2F, 1, 1, 1, 1, 1}) < 1e-6);
  CHECK(difference(read(png(8, 3, std::string("\1\0", 2), "\x33\x66\x99\xFF\xFF\x33"), 3),
                   {1, 1, 0.2F, 0.2F, 0.4F, 0.6F}) < 1e-6);
  CHECK(difference(read(png(8, 6, "\x33\x66\x99\xFF\0\0\0\0"s), 3), {0.2F, 0.4F, 0.6F, 1, 1, 1}) < 1e-6);
  CHECK(difference(read(png(16, 0, "\x01\x01\x01\x02"), 1), {257 / 65535.0F, 258 / 65535.0F}) < 2e-7);
}

TEST_CASE("each EXIF orientation is turned upright") {
  const Folder folder;
  Bitmap stored{32, 16, 1, false, std::vector<std::uint8_t>(512)};
  for (int i = 0; i < 64; ++i) stored.bytes[i / 8 * 32 + i % 8] = 255;  // the top left corner
  folder.write("a.jpg", stored);
  // Where that corner must end up, in reading order.
  constexpr int kCorners[] = {0, 1, 3, 2, 0, 1, 3, 2};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const std::string exif = std::string(
                                 "\xFF\xE1\0\x22"
                                 "Exif\0\0MM\0\x2A\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0",
                                 29) +
                             orientation + std::string(6, '\0');
    const Bitmap image = decode_bitmap(folder.read("a.jpg").insert(2, exif), "a.jpg", 1);
    CHECK(image.width == (orientation > 4 ? 16 : 32));
    const Values corners = fitted(image, Fit::stretch, {1, 1, 2, 2});
    CHECK(std::ranges::max_element(corners) - corners.begin() == kCorners[orientation - 1]);
  }
}

TEST_CASE("PNG and WebP are known by their content, and turned upright too") {
  const std::string tiff("MM\0\x2A\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0", 26);
  CHECK(decode_bitmap(png(8, 0, "\x33\xFF").insert(33, png_chunk("eXIf" + tiff)), "a.jpg", 1).height == 2);
  const Bitmap pixels = noise(5, 3, 3, 1);
  std::uint8_t* encoded = nullptr;
  const size_t size = WebPEncodeLosslessRGB(pixels.bytes.data(), 5, 3, 15, &encoded);
  const std::string webp(reinterpret_cast<char*>(encoded), size);
  WebPFree(encoded);
  CHECK(decode_bitmap(webp, "a.jpg", 3).bytes == pixels.bytes);
  CHECK(decode_bitmap(webp + std::string("EXIF\x1A\0\0\0", 8) + tiff, "a.jpg", 3).height == 5);
  CHECK_FAILS(decode_bitmap(webp.substr(0, size - 20), "a.webp", 3), "a.webp: ");
}

TEST_CASE("a JPEG with no Huffman tables, or with bytes after its scan, has the clean file's pixels") {
  const Folder folder;
  folder.write("a.jpg", noise(40, 24, 3, 1));
  const std::string clean = folder.read("a.jpg");
  const size_t tables = clean.find("\xFF\xC4"), scan = clean.find("\xFF\xDA");
  for (const std::string& bytes : {clean.substr(0, tables) + clean.substr(scan),
                                   std::string(clean).insert(clean.size() - 2, "drone log"), clean + "more"})
    CHECK(decode_bitmap(bytes, "a.jpg", 3).bytes == decode_bitmap(clean, "a.jpg", 3).bytes);
}

TEST_CASE("a photo many times the size needed is reduced, and keeps its own size for its boxes") {
  const Folder folder;
  Bitmap ramp{2001, 303, 1};
  for (int i = 0; i < 2001 * 303; ++i) ramp.bytes.push_back(i % 2001 / 8);
  for (const char* name : {"a.jpg", "a.png"}) {
    const std::string path = folder.write(name, ramp);
    const Bitmap reduced = load_bitmap(path, 3, {40, 40});
    CHECK((reduced.width / 2 == 250 && reduced.full_size().width == 2001 && reduced.full_size().height == 303));
    CHECK(difference(fitted(reduced, Fit::stretch, {1, 3, 9, 9}), fitted(ramp, Fit::stretch, {1, 3, 9, 9})) < 0.02);
    CHECK(load_bitmap(path, 3, {40, 102}).width == 2001);
  }
}

TEST_CASE("damaged images are named") {
  const Folder folder;
  for (const char* name : {"a.jpg", "a.png"}) {
    folder.write(name, noise(40, 40, 3, 1));
    const std::string bytes = folder.read(name);
    CHECK_FAILS(decode_bitmap(bytes.substr(0, bytes.size() / 2), name, 3), name);
  }
  CHECK_FAILS(decode_bitmap("", "a.jpg", 3), "a.jpg: ");
  CHECK_FAILS(decode_bitmap("P5 4 4 255 abc", "a.pgm", 3), "a.pgm: ");
  CHECK_FAILS(decode_bitmap("P5 30000 30000 255 abc", "a.pgm", 3), "limit");
  using std::string_view_literals::operator""sv;
  CHECK_FAILS(decode_bitmap("BM\0\0\0\0\0\0\0\0\66\0\0\0\50\0\0\0\2\0\0\0\2\0\0\0\1\0\30"sv, "a.bmp", 3), "cut short");
  // 2^32 + 1 would wrap to a width of 1.
  CHECK_FAILS(decode_bitmap("P5 4294967297 1 255 a", "a.pgm", 3), "is damaged");
  CHECK_FAILS(decode_bitmap("P5 -1 -1 255 a", "a.pgm", 3), "is damaged");
  CHECK_FAILS(decode_bitmap("P5 1 1 15 a", "a.pgm", 3), "do not run to 255");
}

TEST_CASE("a PNM may have comments, and its first pixels may look like spaces") {
  const Bitmap bitmap = decode_bitmap("P5\n# by a scanner\n3  1 # wide\n255\n\n #", "a.pgm", 0);
  CHECK(bitmap.bytes == std::vector<std::uint8_t>{'\n', ' ', '#'});
  CHECK((bitmap.width == 3 && bitmap.channels == 1));
}

TEST_CASE("a PNM may have 16 bits, or the line ends of Windows in its header") {
  const auto pixels = [](std::string_view bytes) { return decode_bitmap(bytes, "a.pgm", 0).bytes; };
  CHECK(pixels("P5 1 1 65535 ab") == std::vector<std::uint8_t>{'b', 'a'});
  CHECK(pixels("P5\r\n2 1\r\n255\r\nab") == std::vector<std::uint8_t>{'a', 'b'});
  CHECK(pixels("P5\r2 1\r255\r\nb") == std::vector<std::uint8_t>{'\n', 'b'});
  CHECK_FAILS(pixels("P5\r\n2 1\r\n255\r\na\r\n"), "written as text");
  CHECK_FAILS(pixels("P5 2 1 255#c\nab"), "no space ends its header");
}

TEST_CASE("stretch keeps corners on corners, letterbox pads with grey, and a classifier takes the centre") {
  const Bitmap wide{4, 2, 1, false, {0, 51, 102, 153, 102, 153, 204, 255}};
  CHECK(difference(fitted(wide, Fit::stretch, {1, 1, 3, 2}), {0, 0.6F, 0.2F, 0.8F, 0.4F, 1}) < 1e-6);
  CHECK(difference(fitted(wide, Fit::letterbox, {1, 1, 4, 4}),
                   {0.5F, 0.5F, 0.5F, 0.5F, 0, 0.2F, 0.4F, 0.6F, 0.4F, 0.6F, 0.8F, 1, 0.5F, 0.5F, 0.5F, 0.5F}) < 1e-6);
  CHECK(difference(fitted(wide, Fit::centre_crop, {1, 1, 2, 2}), {0.2F, 0.4F, 0.6F, 0.8F}) < 1e-6);
  CHECK(Frame{.top = 0.25F, .height = 0.5F}.to_image({0.5F, 0.25F, 1, 0.5F}).y == 0);
}

TEST_CASE("a letterboxed picture's shorter side is rounded as each family of models rounds it") {
  const auto rows = [](int height, const Preparation& preparation) {
    Values values(size_t{16} * 16);
    return 16 * fit_image(noise(64, height, 1, 1), preparation, dense_view({1, 1, 16, 16}, values.data())).height;
  };
  const Preparation linear{.fit = Fit::letterbox, .interpolation = Interpolation::linear};
  CHECK(rows(42, linear) == 10);  // 10.5
  CHECK(rows(43, linear) == 11);
  CHECK(rows(46, linear) == 12);  // 11.5
  CHECK(rows(47, {.fit = Fit::letterbox}) == 11);
}

}  // namespace
}  // namespace dusknet
