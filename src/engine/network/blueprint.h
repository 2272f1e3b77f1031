// A NetworkSpec, understood: the layers' options and every shape that follows from them. It allocates no tensors.
#pragma once

#include "dusknet/options.h"
#include "engine/core/preparation.h"
#include "engine/layers/common/head.h"
#include "engine/network/train_config.h"

namespace dusknet {

// The size in `options`, checked; 0x0 if it has none.
Size input_size(const Options& options);
inline Warn warner(const Options& options) { return options.on_warning ? options.on_warning : ignore_warning; }

// As cfgs and run.json spell each TaskKind.
inline const std::vector<std::string_view> kTaskWords{"classify", "detect", "regress", "segment"};

class Blueprint {
 public:
  // Only the options' size, on_warning and layers are used.
  explicit Blueprint(const NetworkSpec& spec, const Options& options = {});
  static Blueprint load(const std::string& path, const Options& options = {}) {
    return Blueprint(NetworkSpec::load(path, options.on_warning), options);
  }
  // A blueprint of another spec, with the same custom layers. It gives no warnings.
  Blueprint rebuilt(const NetworkSpec& edited) const { return Blueprint(edited, {.layers = custom_layers_}); }

  // Every layer at one input shape; those from `first_training` on as in training.
  // If the shape does not work, the error names the layer and the nearest sizes that do.
  std::vector<LayerInfo> infer_shapes(Shape input, int first_training) const;
  std::vector<LayerInfo> infer_shapes(Shape input) const { return infer_shapes(input, size()); }
  bool fits(Shape input) const;

  // The description, at this blueprint's size and without tensors.
  const NetworkSpec& spec() const { return spec_; }
  const std::string& file() const { return spec_.file; }
  Shape input(int batch = 1) const { return {batch, input_.c, input_.h, input_.w}; }
  int size() const { return static_cast<int>(layers_.size()); }
  const Layer& layer(int number) const { return *layers_[number]; }
  const WeightShape& weights(int number) const { return weights_[number]; }
  // The layer that stores this one's parameters.
  int owner(int number) const { return layer(number).weights_owner; }
  bool stores_weights(int number) const {
    return owner(number) == number && weights(number).kind != WeightShape::Kind::none;
  }

  // Whether any of its layers is a user's own.
  bool has_custom_layers() const { return std::ranges::any_of(layers_, &Layer::is_custom); }

  const std::vector<int>& heads() const { return heads_; }
  const HeadLayer& head(int number) const { return static_cast<const HeadLayer&>(layer(number)); }
  bool is_detector() const { return !heads_.empty(); }
  // The [outlines] layer, if there is one. It reads the prototypes, and then each head's coefficients.
  const Layer* outlines() const { return outlines_; }
  OutlineForm outline_form() const { return std::get<OutlineForm>(outlines_->options()); }
  // The task that the cfg implies. If that is open, the data may ask for another, which is then written in as task=.
  TaskKind task() const { return task_; }
  bool task_is_open() const { return task_is_open_; }
  // The heads, or else the last layer that is not a [cost] or a user's own loss.
  std::vector<int> outputs() const;
  // The same, but with the heads' inputs in place of the heads, and after them those of any [outlines].
  std::vector<int> raw_outputs() const;
  // The shape of the last output, for one image.
  Shape output() const { return output_; }
  Squashing squashing() const { return squashing_; }
  // How many classes it tells apart, or how many numbers a regressor gives.
  int classes() const;
  // The layers whose filters are counted by the classes: the last with weights before each output.
  std::vector<int> class_layers() const;
  // Layers before this one are frozen by stopbackward=1.
  int first_unfrozen() const;
  // Under kept_views, the frozen layers that the others read.
  std::vector<int> kept_layers() const;

  bool letterbox() const { return letterbox_; }
  // The steps in which prediction may leave a letterbox's padding out; 0 if it may not.
  int trim() const { return trim_; }
  // `letterbox` overrides the cfg's letter_box.
  Preparation preparation(std::optional<bool> letterbox = std::nullopt) const;
  const TrainConfig& training() const { return training_; }
  // Throws if the cfg lacks a value that its results depend on, unless the options are lenient.
  void require_complete(const Options& options) const {
    if (!options.lenient && !notes_.gaps.empty()) throw Error(notes_.gaps[0]);
  }
  const TrainingNotes& training_notes() const { return notes_; }

 private:
  void read_net(const Keys& keys, Size size);
  void read_layer(int number, KeyLog& log);
  void link_layers();
  void settle_shapes(Size size);
  void settle_task();
  void settle_training();
  std::vector<LayerInfo> infer_each(Shape input, int first_training) const;
  void check_coefficients(const std::vector<LayerInfo>& infos) const;
  std::string sizes_that_work(Shape input) const;

  NetworkSpec spec_;
  CustomLayers custom_layers_;
  Shape input_;
  bool letterbox_ = false;
  int trim_ = 0;
  Preparation preparation_;  // but for its fit
  TrainConfig training_;
  std::optional<TaskKind> stated_task_;
  TaskKind task_ = TaskKind::classify;
  bool task_is_open_ = false;
  Shape output_;
  Squashing squashing_ = Squashing::none;
  TrainingNotes notes_;
  std::vector<std::unique_ptr<Layer>> layers_;
  std::vector<WeightShape> weights_;
  std::vector<int> heads_;
  const Layer* outlines_ = nullptr;
};

// Writes the task in, where the cfg leaves it open and would be taken for another.
Blueprint with_task(Blueprint blueprint, std::optional<TaskKind> task);

}  // namespace dusknet
