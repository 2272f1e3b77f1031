// From images to a network's answers.
#pragma once

#include "tools/inference/kept_outputs.h"
#include "tools/inference/object_pool.h"
#include "tools/tasks/task.h"

namespace dusknet {

// One image, made ready for a network.
struct PreparedImage {
  std::vector<float> values;  // channels last
  Frame frame;
  Size photo = {};
  Size trimmed = {};  // its own size, if that is not the predictor's
};

// Not for several threads at once; make one for each.
class Predictor {
 public:
  // With `kept`, the frozen layers are that one's.
  explicit Predictor(Parameters& parameters, KeptOutputs* kept = nullptr);

  const Blueprint& blueprint() const { return blueprint_; }
  const Task& task() const { return *task_; }
  // A new predictor has the blueprint's size. Any other is exact: no padding is left out of it.
  void resize(Size size) { input_shape_ = {1, input_shape_.c, size.height, size.width}; }
  Size size() const { return {input_shape_.w, input_shape_.h}; }
  // What a photo may be reduced to.
  Size needed(const PredictOptions& options) const { return options.tiles() ? Size() : size(); }
  // Any thread may call these three, also while another is in run().
  void with_copy(const std::function<void(Predictor&)>& use);
  std::shared_ptr<const Bitmap> load(const std::string& path, const PredictOptions& options = {}) const;
  PreparedImage prepare(const Bitmap& bitmap, std::optional<bool> letterbox) const;
  // How many images are worth running together.
  int batch() const;
  // Whether that many threads can each run a copy of their own.
  bool can_be_copied(int threads) const;
  void run(std::span<const PreparedImage> images);

  // The answer for image number `index` of the last run. A detector's objects are all that pass the thresholds.
  Answer answer(int index, const PredictOptions& options) const;

 private:
  Parameters& parameters_;
  const Blueprint& blueprint_;
  Shape input_shape_;
  KeptOutputs* kept_;
  Runner network_;
  std::unique_ptr<Task> task_;
  std::vector<std::pair<Frame, Size>> photos_;
  std::vector<float> input_;
  std::vector<std::vector<float>> outputs_;
  std::vector<View> views_;
  ObjectPool<Predictor> copies_;
};

}  // namespace dusknet
