// A network to train with a loop of your own, or to look inside.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "dusknet/api.h"
#include "dusknet/options.h"
#include "dusknet/results.h"
#include "dusknet/spec.h"
#include "dusknet/tensor.h"

namespace dusknet {

/// In training, batch norm uses the batch's statistics, dropout drops, and backward can follow.
enum class Mode { inference, training };

/// For one thread at a time. It keeps every layer's output, so Model is the faster and smaller way to predict.
/// Layers are numbered from 0, as `dusknet info` shows them.
class DUSKNET_API Network {
 public:
  /// The parameters are fresh. `seed` decides them, and dropout's choices.
  static Network from_file(const std::string& cfg_path, const Options& options = {}, std::uint64_t seed = 0);
  static Network from_text(std::string_view cfg, const Options& options = {}, std::uint64_t seed = 0);

  /// The tensors that `spec` has are taken, and the rest are fresh.
  static Network from_spec(const NetworkSpec& spec, const Options& options = {}, std::uint64_t seed = 0);

  /// A run's folder, an .onnx file or "yolox-nano", with its weights. It is in dusknet::dusknet, not in the engine
  /// alone.
  static Network load(const std::string& model, const Options& options = {}, std::uint64_t seed = 0);

  Network(Network&& other) noexcept;
  Network& operator=(Network&& other) noexcept;
  ~Network();

  /// A whole Darknet weights file, its first layers, or a safetensors file with the cfg's `pytorch_names`.
  /// `weights_cfg` is the cfg that it was trained with, if that is another. Returns the layers that were not loaded.
  /// The schedule's step is left as it is.
  std::vector<int> load_weights(const std::string& path, const std::string& weights_cfg = {});
  /// Under the cfg's ema_decay, it writes the moving average of the parameters, as train() does.
  void save_weights(const std::string& path) const;

  /// Its description, with the latest parameters.
  NetworkSpec spec() const;
  int layers() const;
  /// Changes the shapes below, and secures the memory. forward() does this by itself.
  void resize(int batch, int width, int height, Mode mode = Mode::inference);
  std::array<int, 4> input_shape() const;
  std::array<int, 4> output_shape(int layer) const;

  /// Returns what the cfg's losses read, in layer order: the heads' inputs, or the scores before [softmax]. In a cfg
  /// that does not end in a loss, the last layer's output is among them.
  std::vector<Tensor> forward(TensorView input, Mode mode = Mode::inference);
  /// Any layer's, from the last forward().
  Tensor output(int layer);

  /// One of these three may follow each forward() in training. They add to the parameters' gradients.
  /// This one takes a gradient for each tensor that forward() returned, and returns the input's.
  Tensor backward(const std::vector<TensorView>& gradients);
  Tensor backward(const std::vector<Tensor>& gradients) {
    return backward(std::vector<TensorView>(gradients.begin(), gradients.end()));
  }
  /// These use the cfg's own losses, and return their mean for an image. A classifier's targets have the shape of its
  /// output.
  double backward_from_targets(TensorView targets);
  double backward_from_labels(const std::vector<std::vector<Label>>& labels);
  /// The same with cross-entropy for each pixel. Each image has a mask, which is resized to the last layer's output.
  double backward_from_masks(const std::vector<Mask>& masks);
  /// One step of the cfg's optimiser, on the mean gradient of the images since the last, which it clears. Without a
  /// `learning_rate`, the nth update takes the cfg's for step n. Returns the rate.
  float update(std::optional<float> learning_rate = std::nullopt);

  /// As in "layers.0.weights". The others are bias, gamma, rolling_mean, rolling_variance, and those of your own
  /// layers.
  std::vector<std::string> parameter_names() const;
  /// Weights are {filters, channels, height, width}, and the other built-in ones {filters, 1, 1, 1}.
  Tensor parameter(const std::string& name) const;
  void set_parameter(const std::string& name, TensorView values);
  /// Summed over the images since the last update().
  Tensor gradient(const std::string& name) const;

 private:
  struct State;
  explicit Network(std::unique_ptr<State> state);
  State& state() const;
  std::unique_ptr<State> state_;
};

}  // namespace dusknet
