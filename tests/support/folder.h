// A temporary folder, with small datasets to put in it and the command to run in it.
#pragma once

#include <string>
#include <vector>

#include "support/checks.h"
#include "tools/vision/bitmap.h"

namespace dusknet {

// A release's own binary. Where it is named, it runs in place of this build's, and tests/release records its results.
inline const char* released_command() { return std::getenv("DUSKNET_RELEASED_COMMAND"); }

struct Finished {
  int status;
  std::string out, err;
};

class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  ~Folder();

  std::string operator/(const std::string& name) const { return root_ + '/' + name; }
  bool has(const std::string& name) const;
  std::string read(const std::string& name) const;
  // These make any folders on the way, and return the path.
  std::string write(const std::string& name, std::string_view bytes) const;
  std::string write(const std::string& name, const Bitmap& image) const;

  // net.cfg, and data/ with class folders "dark" and "light".
  void add_classifier(const std::string& net_keys = "") const;
  // net.cfg, and data/ with images/ and labels/ of a red or green square on noise.
  void add_detector(const std::string& net_keys = "", const std::string& head_keys = "") const;

  // net.cfg, and data/ with images/ of grey noise, and labels.csv with their lightness on a huge and a tiny scale.
  void add_regressor(const std::string& net_keys = "") const;
  // net.cfg, and data/ with images/ and masks/ of a red square, class 1, or a green one, class 2.
  void add_segmenter(const std::string& net_keys = "") const;
  // add_detector(), with AdamW, clipping, averaging, a cosine, mosaics and the matched loss.
  void add_modern_detector(const std::string& net_keys = "") const;

  // net.cfg, and data/ with images/ and labels/ of a red triangle or a green diamond on noise, as polygons.
  void add_outliner(const std::string& net_keys = "") const;

  // Runs the command here. `words` are split at spaces, and a '~' stands for a space within one.
  Finished run(const std::string& words, const std::string& input = "") const { return wait(start(words, input)); }
  // `prepare` runs in the new process.
  int start(
      const std::string& words, const std::string& input = "", const std::function<void()>& prepare = [] {}) const;
  Finished wait(int process) const;
  // Requires success, and returns the standard output.
  std::string output(const std::string& words) const;

 private:
  std::string root_;
};

// The stored runs know their photos by their bytes, so those must not follow the library's own writer.
std::string steady_png(const Bitmap& image);

Bitmap noise(int width, int height, int channels, int seed, int low = 0, int high = 256);

}  // namespace dusknet
