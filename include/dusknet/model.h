#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dusknet/counter.h"
#include "dusknet/evaluation.h"
#include "dusknet/image.h"
#include "dusknet/options.h"
#include "dusknet/results.h"
#include "dusknet/tensor.h"

namespace dusknet {

struct DetectOptions {
  std::optional<float> threshold = std::nullopt;  ///< Scores must be above it; by default the suggested one.
  /// Of two boxes of a class that overlap more, the worse is dropped. By default the cfg's nms_overlap, or 0.45.
  std::optional<float> nms_threshold = std::nullopt;
  std::optional<bool> letterbox = std::nullopt;  ///< Keep the aspect ratio; by default as the cfg's letter_box says.
  bool tile = false;              ///< Also look at overlapping tiles, which finds small objects in a large picture.
  int tile_size = 0;              ///< Their side in the picture's pixels; 0 chooses it.
  bool agnostic = false;          ///< A box suppresses those of other classes too.
  std::vector<int> classes = {};  ///< The only ones to keep, if any.
  int max_boxes = 0;              ///< The best of each image; 0 keeps all.
  int tile_height = 0;            ///< For tiles that are not square; `tile_size` is then their width.
};

struct OutputLayer {
  int index = 0;
  std::string type;  ///< Its section's name, as in "yolo".
};

/// A Darknet network with its weights. Any number of threads may use one at once, and its copies share it.
class DUSKNET_API Model {
 public:
  static Model load(const std::string& cfg_path, const std::string& weights_path, const Options& options = {});
  /// A training run's folder, or any folder with one cfg and its weights; an .onnx file; or "yolox-nano".
  /// Name the options' type, as in Options{.device = "cuda"}.
  static Model load(const std::string& model, const Options& options = {});
  /// Keeps no reference to either. `weights` may be empty for a network with no parameters.
  static Model from_memory(std::string_view cfg, std::span<const std::byte> weights, const Options& options = {});

  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  TaskKind task() const noexcept;
  bool is_detector() const noexcept;
  /// Whether it is a detector that gives outlines too.
  bool has_outlines() const noexcept;
  /// A regressor's are its numbers.
  int classes() const noexcept;
  int width() const noexcept;
  int height() const noexcept;
  int channels() const noexcept;
  /// From Options::names, or those that training left. Empty if there are neither.
  const std::vector<std::string>& names() const noexcept;
  /// The class of that name, in any letter case. Throws if there is none.
  int class_id(const std::string& name) const;
  /// The threshold with the best F1 on a run's validation set, or else the usual one.
  float suggested_threshold() const noexcept;

  /// What is assumed of an image that is several times larger than those a run learnt from; empty for any other.
  std::string doubt_about_scale(const Image& image) const;
  /// The same weights, shared, at another input size.
  [[nodiscard]] Model resized(int width, int height) const;

  /// For a detector. Results come best first.
  std::vector<Detection> detect(const Image& image, const DetectOptions& options = {}) const;
  std::vector<std::vector<Detection>> detect(std::span<const Image> images, const DetectOptions& options = {}) const;
  /// The same objects with their outlines, from a model that has them.
  std::vector<OutlinedObject> outline(const Image& image, const DetectOptions& options = {}) const;
  std::vector<std::vector<OutlinedObject>> outline(std::span<const Image> images,
                                                   const DetectOptions& options = {}) const;
  /// For a classifier: the `top` best classes, best first.
  std::vector<Classification> classify(const Image& image, int top = 5) const;
  std::vector<std::vector<Classification>> classify(std::span<const Image> images, int top = 5) const;

  /// For a regressor: its numbers, in their own units, in the order of names().
  std::vector<float> regress(const Image& image) const;
  /// For a segmenter: a mask of the image's own size.
  Mask segment(const Image& image) const;

  /// detect() for the next frame of a video, by the rules of `dusknet predict --track`. Give the frame's own time.
  std::vector<TrackedObject> track(Tracker& tracker, const Image& frame, const DetectOptions& options = {},
                                   Tracker::Time time = std::nullopt) const;
  /// A copy of the image with labelled boxes or filled outlines, at its own size; and with a counter's totals.
  Image draw(const Image& image, std::span<const Detection> objects) const;
  Image draw(const Image& image, std::span<const OutlinedObject> objects) const;
  Image draw(const Image& image, std::span<const TrackedObject> objects, const Counter* counter = nullptr) const;
  /// The same with a segmenter's classes tinted.
  Image draw_mask(const Image& image, const Mask& mask) const;

  /// Runs at the input's own size, and returns each detection head's output, or else the last layer's.
  std::vector<Tensor> forward(TensorView input) const;
  std::vector<OutputLayer> output_layers() const;
  /// Turns a detector's forward() of an input of that size into {batch, slots, 5 + classes, 1} for each head, with no
  /// threshold or NMS. A slot is a Box, its objectness, and each class's score; they go by row, column and anchor.
  std::vector<Tensor> decode(std::span<const TensorView> outputs, int input_width, int input_height) const;

  /// Scores it on a dataset, as `dusknet eval` does.
  Evaluation evaluate(const std::string& data, const EvaluateOptions& options = {}) const;

  /// With a free batch dimension. It ends at decoded boxes and scores or, if `raw`, at the heads' inputs.
  void export_onnx(const std::string& path, bool raw = false) const;
  /// A detector as `dusknet export --nms` writes it: from a picture's bytes to its final boxes.
  void export_onnx_with_nms(const std::string& path) const;

 private:
  struct State;
  explicit Model(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
  int width_, height_;
};

/// A Darknet names file, with a class on each line.
DUSKNET_API std::vector<std::string> load_names(const std::string& path);
/// Those that a Darknet .data file points to.
DUSKNET_API std::vector<std::string> load_data_names(const std::string& data_file);

}  // namespace dusknet
