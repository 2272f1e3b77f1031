// Layers and losses of your own. Give them in Options::layers, and a cfg can name them as it names any section.
// docs/extending.md has examples.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "dusknet/results.h"
#include "dusknet/tensor.h"

namespace dusknet {

/// A layer's values, or their gradients.
struct LayerTensors {
  std::vector<Tensor> inputs;  ///< The layer before it, and then any that its section names with from=.
  Tensor output = {};
  std::map<std::string, Tensor> parameters = {};
  bool training = false;
};

/// It runs on the host, also where the rest of the network is on a GPU. Several threads may call it at once, so keep
/// what it learns in its parameters. To refuse a shape or a key, throw Error.
class DUSKNET_API CustomLayer {
 public:
  using Shape = std::array<int, 4>;

  virtual ~CustomLayer() = default;
  virtual Shape output_shape(const std::vector<Shape>& inputs) const { return inputs[0]; }
  /// Their shapes and starting values, by name. One with no values starts at random, from the run's seed.
  virtual std::map<std::string, Tensor> parameters(const std::vector<Shape>& /*inputs*/) const { return {}; }
  /// Fills in `values.output`, which comes as zeros of its shape.
  virtual void forward(LayerTensors& values) const = 0;
  /// From `gradients.output`, fills in the gradients of the inputs and parameters, which come as zeros.
  virtual void backward(const LayerTensors& values, LayerTensors& gradients) const = 0;
};

/// What a batch should have given. Only the member of the network's task is filled in.
struct LossTargets {
  Tensor values = {};  ///< In the output's shape: 1 for the right class, or the numbers, which train() standardises.
  std::vector<Mask> masks = {};                 ///< For each image, at the output's size.
  std::vector<std::vector<Label>> labels = {};  ///< A detector's, for each image.
};

/// It stands where [cost] would, and passes its first input on unchanged.
class DUSKNET_API CustomLoss : public CustomLayer {
 public:
  /// Returns the sum over the batch, and fills in its gradients for the inputs and parameters, which come as zeros.
  virtual double loss(const LayerTensors& values, const LossTargets& targets, LayerTensors& gradients) const = 0;

 private:
  Shape output_shape(const std::vector<Shape>& inputs) const final { return inputs[0]; }
  void forward(LayerTensors& /*values*/) const final {}
  void backward(const LayerTensors& /*values*/, LayerTensors& /*gradients*/) const final {}
};

/// The keys of a layer's section. A key that the layer never asks for gets a warning, since it may be mistyped.
class DUSKNET_API LayerKeys {
 public:
  virtual ~LayerKeys() = default;
  virtual float number(const std::string& key, float fallback) const = 0;
  virtual std::string text(const std::string& key, const std::string& fallback) const = 0;
  /// Those that have not been asked for, without the keys that every layer has.
  virtual std::vector<std::string> unread() const = 0;
};

/// By the names of their sections.
using CustomLayers = std::map<std::string, std::function<std::shared_ptr<const CustomLayer>(const LayerKeys&)>>;

/// Compares a layer's backward(), or a loss's gradients, with finite differences at these inputs and its starting
/// parameters. Throws an Error that names the first value that is wrong. A loss needs `targets`.
DUSKNET_API void check_gradients(const CustomLayer& layer, const std::vector<Tensor>& inputs,
                                 const LossTargets& targets = {});

}  // namespace dusknet
