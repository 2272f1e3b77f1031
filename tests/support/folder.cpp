#include "support/folder.h"

#include <fcntl.h>
#include <unistd.h>
#ifdef _WIN32
#include <process.h>
#else
#include <sys/wait.h>
#endif

#include <fstream>
#include <random>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "support/rig.h"
#include "tools/formats/files.h"
#include "tools/vision/outline.h"

namespace dusknet {

namespace fs = std::filesystem;

Folder::Folder() : root_(Path(fs::temp_directory_path()) / formatted("dusknet-{}", std::random_device()())) {
  REQUIRE(fs::create_directory(root_));
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

bool Folder::has(const std::string& name) const { return fs::exists(*this / name); }

std::string Folder::read(const std::string& name) const { return read_file(*this / name, 1 << 30); }

std::string Folder::write(const std::string& name, std::string_view bytes) const {
  make_folder(Path(*this / name).parent_path());
  std::ofstream(*this / name, std::ios::binary) << bytes;
  return *this / name;
}

std::string Folder::write(const std::string& name, const Bitmap& image) const {
  if (name.ends_with(".png")) return write(name, steady_png(image));
  save_bitmap(image, write(name, ""), kCopied);
  return *this / name;
}

Bitmap noise(int width, int height, int channels, int seed, int low, int high) {
  Bitmap image{width, height, channels, false, {}};
  Random random = seeded(seed);
  for (int i = 0; i < width * height * channels; ++i) image.bytes.push_back(low + random.below(high - low));
  return image;
}

void Folder::add_classifier(const std::string& net_keys) const {
  write("net.cfg",
        cfg_text(formatted("[net] {} width=12 height=12 channels=3 batch=8 max_batches=40 learning_rate=.05 "
                           "max_crop=14 [conv] filters=8 size=3 pad=1 batch_normalize=1 activation=leaky "
                           "[avgpool] [dropout] probability=.1 [connected] output=2 activation=linear [softmax]",
                           net_keys)));
  for (int i = 0; i < 24; ++i) {
    write(formatted("data/{}/{}/{}.png", i < 16 ? "train" : "valid", i % 2 == 0 ? "dark" : "light", i),
          noise(14, 13, 3, i, i % 2 * 100, i % 2 * 100 + 150));
  }
}

void Folder::add_detector(const std::string& net_keys, const std::string& head_keys) const {
  const std::string halve = "[conv] filters=16 size=3 stride=2 pad=1 batch_normalize=1 activation=leaky ";
  write("net.cfg", cfg_text(formatted("[net] {0} width=32 height=32 channels=3 batch=8 max_batches=300 burn_in=20 "
                                      "learning_rate=.01 policy=poly power=1 resize_step=8 {1}{1}{1}"
                                      "[conv] filters=7 activation=linear [yolo] {2} classes=2 anchors=12,12 jitter=.1",
                                      net_keys, halve, head_keys)));
  write("data/colours.names", "red\ngreen\n");
  for (int i = 0; i < 40; ++i) {
    Random random = seeded(i);
    const int left = random.below(24), top = random.below(24);
    Bitmap image = noise(40, 40, 3, i, 0, 60);
    for (int cell = 0; cell < 256; ++cell) image.bytes[((top + cell / 16) * 40 + left + cell % 16) * 3 + i % 2] = 255;
    const char* split = i < 32 ? "train" : "valid";
    write(formatted("data/{}/images/{}.png", split, i), image);
    write(formatted("data/{}/labels/{}.txt", split, i),
          formatted("{} {} {} 0.4 0.4\n", i % 2, (left + 8) / 40.0, (top + 8) / 40.0));
  }
}

void Folder::add_regressor(const std::string& net_keys) const {
  write(
      "net.cfg",
      cfg_text(formatted(
          "[net] {} width=8 height=8 channels=3 batch=8 max_batches=150 learning_rate=.02 policy=poly power=1 "
          "[conv] filters=8 batch_normalize=1 activation=leaky [avgpool] [connected] output=2 activation=linear [cost]",
          net_keys)));
  std::string table = "photo,light,dark\n";
  for (int i = 0; i < 30; ++i) {
    write(formatted("data/images/{}.png", i), noise(12, 9, 3, i, 6 * i, 6 * i + 60));
    table += formatted("{}.png,{},{}\n", i, 6000 * i + 1000000, -0.001 * i);
  }
  write("data/labels.csv", table);
}

void Folder::add_segmenter(const std::string& net_keys) const {
  write("net.cfg",
        cfg_text(formatted(
            "[net] {} width=20 height=20 channels=3 batch=4 max_batches=150 learning_rate=.3 policy=poly power=1 "
            "[conv] filters=8 batch_normalize=1 activation=leaky [conv] filters=3 activation=linear [cost]",
            net_keys)));
  write("data/classes.txt", "background\nred\ngreen\n");
  Random random = seeded(4);
  for (int i = 0; i < 20; ++i) {
    const int left = 2 * random.below(12), top = 2 * random.below(2);
    Bitmap image = noise(40, 20, 3, i, 0, 60), mask = noise(40, 20, 1, i, 0, 1);
    for (int cell = 0; cell < 256; ++cell) {
      const int pixel = (top + cell / 16) * 40 + left + cell % 16;
      image.bytes[3 * pixel + i % 2] = 255;
      mask.bytes[pixel] = 1 + i % 2;
    }
    write(formatted("data/images/{}.png", i), image);
    write(formatted("data/masks/{}.png", i), mask);
  }
}

void Folder::add_outliner(const std::string& net_keys) const {
  const std::string block = "size=3 pad=1 batch_normalize=1 activation=leaky ";
  write("net.cfg",
        cfg_text(formatted(
            "[net] {0} width=32 height=32 channels=3 batch=8 max_batches=300 burn_in=20 learning_rate=.01 "
            "optimizer=adamw policy=cosine "
            "[conv] filters=8 stride=2 {1}[conv] filters=16 stride=2 {1}[conv] filters=16 stride=2 {1}[conv] "
            "filters=16 {1}"
            "[conv] filters=7 activation=linear [yolo] classes=2 anchors=16,16 scale_x_y=4 loss=dynamic jitter=.1 "
            "[route] layers=3 [conv] filters=13 activation=linear [route] layers=0 [conv] filters=4 activation=linear "
            "[outlines] from=7 shape=3",
            net_keys, block)));
  write("data/classes.txt", "triangle\ndiamond\n");
  for (int i = 0; i < 40; ++i) {
    Random random = seeded(i);
    const float x = random.uniform(0, 0.45F), y = random.uniform(0, 0.45F), side = 0.55F;
    const Polygon corners =
        i % 2 == 0 ? Polygon{{x, y}, {x + side, y}, {x, y + side}}
                   : Polygon{{x + side / 2, y}, {x + side, y + side / 2}, {x + side / 2, y + side}, {x, y + side / 2}};
    Bitmap photo = noise(60, 48, 3, i, 0, 60);
    for (const PixelRun& run : Outline{{corners}}.runs(60, 48)) {
      for (int column = run.left; column < run.right; ++column) photo.bytes[3 * (run.row * 60 + column) + i % 2] = 255;
    }
    std::string line = std::to_string(i % 2);
    for (const Point& corner : corners) line += formatted(" {} {}", corner.x, corner.y);
    write(formatted("data/{}/images/{}.png", i < 32 ? "train" : "valid", i), photo);
    write(formatted("data/{}/labels/{}.txt", i < 32 ? "train" : "valid", i), line + '\n');
  }
}

void Folder::add_modern_detector(const std::string& net_keys) const {
  add_detector(net_keys +
                   " optimizer=adamw clip_norm=5 ema_decay=.99 policy=cosine cosine_hold=.3 mosaic=1 mosaic_until=.5 "
                   "min_visible=.3",
               "new_coords=1 scale_x_y=2 loss=matched");
  std::string cfg = read("net.cfg");
  write("net.cfg", cfg.replace(cfg.rfind("linear"), 6, "logistic"));
}

int Folder::start(const std::string& words, const std::string& input, const std::function<void()>& prepare) const {
  std::vector<std::string> line{released_command() != nullptr ? released_command() : DUSKNET_COMMAND};
  for (const std::string_view word : split(words, " ")) std::ranges::replace(line.emplace_back(word), '~', ' ');
  std::vector<char*> arguments(line.size() + 1);
  for (size_t i = 0; i < line.size(); ++i) arguments[i] = line[i].data();
  const std::string streams[] = {write(".in", input), write(".out", ""), write(".err", "")};
#ifdef _WIN32
  // With no fork, this process takes on the child's streams and folder for a moment.
  const fs::path here = fs::current_path();
  std::fflush(nullptr);
  int kept[3];
  for (int stream = 0; stream < 3; ++stream) {
    const int file = open(streams[stream].c_str(), O_RDWR | O_BINARY);
    kept[stream] = dup(stream);
    dup2(file, stream);
    close(file);
  }
  const std::string program = line[0];
  for (size_t i = 0; i < line.size(); ++i) arguments[i] = (line[i] = '"' + line[i] + '"').data();
  fs::current_path(root_);
  prepare();
  const auto process = static_cast<int>(_spawnv(_P_NOWAIT, program.c_str(), arguments.data()));
  fs::current_path(here);
  for (int stream = 0; stream < 3; ++stream) {
    dup2(kept[stream], stream);
    close(kept[stream]);
  }
  return process;
#else
  const int process = fork();
  if (process != 0) return process;
  for (int stream = 0; stream < 3; ++stream) dup2(open(streams[stream].c_str(), O_RDWR), stream);
  prepare();
  if (chdir(root_.c_str()) == 0) execv(arguments[0], arguments.data());
  _exit(127);
#endif
}

Finished Folder::wait(int process) const {
  int status = 0;
#ifdef _WIN32
  _cwait(&status, process, 0);
#else
  waitpid(process, &status, 0);
  status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
#endif
  return {status, read(".out"), read(".err")};
}

std::string Folder::output(const std::string& words) const {
  const Finished finished = run(words);
  REQUIRE_MESSAGE(finished.status == 0, words, ": ", finished.err);
  return finished.out;
}

}  // namespace dusknet
