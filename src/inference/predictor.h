// From images to classes or boxes.
#pragma once

#include "core/object_pool.h"
#include "network/runner.h"
#include "vision/resample.h"

namespace dusknet {

struct PredictOptions {
  float threshold = 0.25F, nms_threshold = 0.45F;
  std::optional<bool> letterbox;  // by default as the cfg says
  int most_boxes = 0;             // the best of an image; 0 keeps all
  int top = 5;                    // a classifier's classes
  std::vector<int> classes = {};  // the only ones to keep, if any
  bool agnostic = false;          // a box suppresses those of other classes too
  std::optional<Size> tile = {};  // in the picture's pixels; 0x0 has them chosen
};

// One image, made ready for a network.
struct PreparedImage {
  std::vector<float> values;  // channels last
  Frame frame;
};

// Not for several threads at once; make one for each.
class Predictor {
 public:
  explicit Predictor(Parameters& parameters);

  const Blueprint& blueprint() const { return blueprint_; }
  // It starts at the blueprint's size.
  void resize(Size size) { input_shape_ = {1, input_shape_.c, size.height, size.width}; }
  Size size() const { return {input_shape_.w, input_shape_.h}; }
  // What a photo may be reduced to.
  Size needed(const PredictOptions& options) const { return options.tile ? Size() : size(); }
  // Any thread may call these three, also while another is in run().
  void with_copy(const std::function<void(Predictor&)>& use);
  std::shared_ptr<const Bitmap> load(const std::string& path, const PredictOptions& options = {}) const;
  PreparedImage prepare(const Bitmap& bitmap, std::optional<bool> letterbox) const;
  // How many images are worth running together.
  int batch() const;
  // Whether that many threads can each run a copy of their own.
  bool can_be_copied(int threads) const;
  void run(std::span<const PreparedImage> images);

  // These read image number `index` of the last run.
  std::vector<Detection> detections(int index, float threshold, float nms_threshold) const;
  // The `top` best, best first.
  std::vector<Classification> classes(int index, int top) const;

 private:
  Parameters& parameters_;
  const Blueprint& blueprint_;
  Shape input_shape_;
  Runner network_;
  std::vector<Frame> frames_;
  std::vector<float> input_;
  std::vector<std::vector<float>> outputs_;
  std::vector<View> views_;
  ObjectPool<Predictor> copies_;
};

}  // namespace dusknet
