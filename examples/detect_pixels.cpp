// Finds objects in frames that are already in memory. Here they come from standard input, as from
//   ffmpeg -i video.mp4 -f rawvideo -pix_fmt bgr24 - | detect_pixels CFG WEIGHTS 1280 720

#include <dusknet/dusknet.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: detect_pixels CFG WEIGHTS WIDTH HEIGHT < BGR_FRAMES\n", stderr);
    return 2;
  }
  try {
    const auto model = dusknet::Model::load(argv[1], argv[2]);
    const int width = std::stoi(argv[3]), height = std::stoi(argv[4]);
    std::vector<std::uint8_t> pixels(size_t{3} * width * height);
    for (int frame = 0; std::fread(pixels.data(), pixels.size(), 1, stdin) == 1; ++frame) {
      const auto image = dusknet::Image::from_pixels(pixels, width, height, dusknet::PixelFormat::bgr);
      for (const auto& [class_id, score, box] : model.detect(image, {.threshold = 0.3F})) {
        std::printf("frame %d: class %d, score %.2f, centre %.3f %.3f, size %.3f %.3f\n", frame, class_id, score, box.x,
                    box.y, box.width, box.height);
      }
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
