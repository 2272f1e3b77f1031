// SGD, Adam or AdamW, with gradient clipping, whitening and averaged weights, as the cfg says.
#pragma once

#include "engine/network/parameters.h"
#include "engine/network/train_config.h"
#include "engine/network/whitening.h"

namespace dusknet {

class Optimizer {
 public:
  explicit Optimizer(Parameters& parameters);

  // Applies and clears the gradients of `images` images.
  void update(float* gradients, float base_rate, int images);
  // The optimiser's state: named blocks, laid out as the parameters are.
  std::vector<std::pair<std::string, float*>> moments() const;
  // The weights to validate and save: the average, if there is one.
  const float* result() const { return average_.data() != nullptr ? average_.data() : parameters_.values(); }

  // Forgets the moments, for parameters that have been drawn again.
  void restart();

  // Starts a tensor's average again from its present values, after they were set from outside.
  void restart_average(const ParameterTensor& tensor);

  int updates = 0;  // that the moments have seen
  std::optional<Whitening> whitening;

 private:
  void update_tensor(const ParameterTensor& tensor, float* gradients, float rate, float batch);

  Parameters& parameters_;
  OptimizerOptions options_;
  Buffer<float> first_, second_, average_;
  Buffer<float> clip_;  // the factor on the gradients, and then the parts of their squared norm
};

}  // namespace dusknet
