// A network between its graph and its cfg: our layers, which still name their inputs freely.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/tensor.h"
#include "engine/kernels/portable/activation.h"

namespace dusknet {

struct DraftLayer {
  std::string section;
  std::vector<int> inputs;  // the first is the one that a cfg leaves unsaid
  Shape output;
  std::string keys = {};  // lines, other than those that name inputs or the activation
  Activation activation = Activation::linear;
  std::vector<float> weights = {}, bias = {};
  std::vector<float> gamma = {}, mean = {}, variance = {};  // under batch norm
};

// The section of a layer that scales and shifts each channel by its weight and bias. It ends up in the convolution
// before it, or else as one of its own.
constexpr const char* kAffine = "affine";

// A parameter's values, under ParameterTensor::name().
using NamedTensors = std::map<std::string, std::vector<float>>;

// Layer 0 stands for the input, and every layer comes after those that it reads.
struct Draft : std::vector<DraftLayer> {
  int add(DraftLayer layer);
  // The layers that read one.
  std::vector<int> readers(int layer) const;
  // Drops all that `ends` do not need, and folds activations and affine layers into the layers before them.
  void simplify(const std::vector<int>& ends);
  // The sections after [net], and their parameters. `numbers` gets each layer's number there.
  std::string sections(NamedTensors& tensors, std::vector<int>& numbers) const;
};

}  // namespace dusknet
