// Writes a detection dataset: Fashion-MNIST items, scattered at random sizes over shaded backgrounds.

#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <vector>

namespace {

namespace fs = std::filesystem;

constexpr int kItemSide = 28, kSceneSide = 128, kInk = 16;

struct Rectangle {
  int left, top, right, bottom;
  bool meets(const Rectangle& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

std::vector<unsigned char> read_idx(const fs::path& path, int header_bytes) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) throw std::runtime_error("cannot open " + path.string());
  std::vector<unsigned char> bytes(size_t{60'000} * kItemSide * kItemSide + header_bytes);
  const int count = gzread(file, bytes.data(), bytes.size());
  gzclose(file);
  if (count <= header_bytes) throw std::runtime_error("cannot read " + path.string());
  return {bytes.begin() + header_bytes, bytes.begin() + count};
}

class Scene {
 public:
  Scene(int shade, int slope) {
    for (size_t i = 0; i < pixels_.size(); ++i)
      pixels_[i] = static_cast<unsigned char>(shade + slope * (i / kSceneSide) / kSceneSide);
  }

  // Leaves the item out if its square would meet another's box.
  void add(const unsigned char* item, int class_id, int left, int top, int side) {
    const Rectangle square{left, top, left + side, top + side};
    if (std::ranges::any_of(boxes_, [&](const Rectangle& box) { return box.meets(square); })) return;
    Rectangle box{square.right, square.bottom, left, top};
    for (int y = top; y < square.bottom; ++y) {
      for (int x = left; x < square.right; ++x) {
        const int value = item[(y - top) * kItemSide / side * kItemSide + (x - left) * kItemSide / side];
        unsigned char& pixel = pixels_[y * kSceneSide + x];
        pixel = static_cast<unsigned char>(pixel + value * (255 - pixel) / 255);
        if (value > kInk)
          box = {std::min(box.left, x), std::min(box.top, y), std::max(box.right, x + 1), std::max(box.bottom, y + 1)};
      }
    }
    boxes_.push_back(box);
    classes_.push_back(class_id);
  }

  void write(const fs::path& split, const std::string& name) const {
    std::ofstream image(split / "images" / (name + ".pgm"), std::ios::binary),
        labels(split / "labels" / (name + ".txt"));
    image << "P5\n" << kSceneSide << ' ' << kSceneSide << "\n255\n";
    image.write(reinterpret_cast<const char*>(pixels_.data()), std::ssize(pixels_));
    for (size_t i = 0; i < boxes_.size(); ++i) {
      const auto [left, top, right, bottom] = boxes_[i];
      labels << classes_[i];
      for (const int twice : {left + right, top + bottom, 2 * (right - left), 2 * (bottom - top)})
        labels << ' ' << twice / (2.0 * kSceneSide);
      labels << '\n';
    }
    if (!image.flush() || !labels.flush()) throw std::runtime_error("cannot write in " + split.string());
  }

 private:
  std::array<unsigned char, size_t{kSceneSide} * kSceneSide> pixels_{};
  std::vector<Rectangle> boxes_;
  std::vector<int> classes_;
};

void compose(const fs::path& source, const std::string& prefix, const fs::path& split, int scenes) {
  const std::vector<unsigned char> items = read_idx(source / (prefix + "-images-idx3-ubyte.gz"), 16);
  const std::vector<unsigned char> classes = read_idx(source / (prefix + "-labels-idx1-ubyte.gz"), 8);
  fs::create_directories(split / "images");
  fs::create_directories(split / "labels");
  std::mt19937 random(scenes);
  const auto below = [&](size_t bound) { return static_cast<int>(random() % bound); };
  for (int number = 0; number < scenes; ++number) {
    const int shade = below(40);
    Scene scene(shade, below(40));
    for (int attempt = 0; attempt < 10; ++attempt) {
      const size_t item = below(items.size() / kItemSide / kItemSide);
      const int side = kItemSide + below(32), left = below(kSceneSide - side), top = below(kSceneSide - side);
      scene.add(&items[item * kItemSide * kItemSide], classes.at(item), left, top, side);
    }
    scene.write(split, std::to_string(number));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: compose_scenes FASHION_MNIST_FOLDER OUT_FOLDER\n";
    return 2;
  }
  try {
    compose(argv[1], "train", fs::path(argv[2]) / "train", 6000);
    compose(argv[1], "t10k", fs::path(argv[2]) / "valid", 300);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
