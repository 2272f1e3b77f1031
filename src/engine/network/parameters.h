// Every learned number of a network, in one block. Gradients and optimiser state are blocks with the same layout.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "engine/network/blueprint.h"

namespace dusknet {

struct ParameterTensor {
  enum class Part { bias, gamma, mean, variance, filters };

  int layer;
  Part part;
  FilterShape filters;  // the layer's
  size_t offset;
  const CustomParameter* custom = nullptr;  // of a user's own layer: it is stored and learnt as a bias of that length

  // How many values it has in a file; and how many floats it takes in memory, with padding.
  size_t count() const { return part == Part::filters ? filters.values() : filters.count; }
  size_t stored() const { return part == Part::filters ? filters.stored() : round_up(filters.count, kPanel); }
  bool learned() const { return part != Part::mean && part != Part::variance; }
  // [filter][channel][row][column], or just [filter].
  std::vector<int> sides() const {
    if (custom != nullptr) return {custom->start.shape.begin(), custom->start.shape.end()};
    return part == Part::filters ? std::vector{filters.count, filters.channels, filters.height, filters.width}
                                 : std::vector{filters.count};
  }
  // As in "weights"; and "layers.0.weights".
  std::string part_name() const;
  std::string name() const { return formatted("layers.{}.{}", layer, part_name()); }
};

// The tensors of one layer in the order of a .weights file, without offsets.
std::vector<ParameterTensor> stored_tensors(const Blueprint& blueprint, int layer);

class Parameters {
 public:
  // All zero until they are loaded or initialised.
  // Refuses at once unless there is memory for `blocks` blocks of their size.
  Parameters(const Blueprint& blueprint, const Backend& backend, int blocks = 1);

  const Blueprint& blueprint() const { return blueprint_; }
  const Backend& backend() const { return backend_; }
  const std::vector<ParameterTensor>& tensors() const { return tensors_; }
  std::span<const ParameterTensor> tensors(int layer) const {
    return {tensors_.data() + first_[layer], tensors_.data() + first_[layer + 1]};
  }
  size_t floats() const { return floats_; }
  float* values() const { return values_.data(); }
  // One layer's pointers into values() or a block like it.
  Weights of_layer(int layer, float* block) const;

  // Between a block and Darknet's order, [filter][channel][row][column].
  std::vector<float> get(const ParameterTensor& tensor, const float* block) const;
  void set(const ParameterTensor& tensor, float* block, std::span<const float> values);

  // Darknet's starting values, unless the cfg gives others; for one layer or all.
  void initialize(int layer, std::uint64_t seed);
  void initialize(std::uint64_t seed);

  // Sets the tensors that `spec` has. Throws for one that does not fit its layer, or is not finite.
  void load(const NetworkSpec& spec);
  // The blueprint's spec, with every tensor filled in.
  NetworkSpec spec() const;

  struct ConvolutionUse {
    bool with_epilogue = false;  // the layer's bias or stored batch norm, and its activation; or else the bare sums
    int algorithm = 0;
  };
  // A layer's convolution with the current values, shared by all callers; null if it has no filters. It keeps its
  // address. Any thread may call this.
  const PreparedConvolution* convolution(int layer, ConvolutionUse use);

  // Lets a network see that what it derived from the values is stale.
  std::uint64_t version() const { return version_; }
  void mark_changed() { frozen_version_ = ++version_; }
  // Like mark_changed(), where the frozen layers have not changed.
  void mark_trained() { ++version_; }

  // Per layer: how many batches its rolling statistics average, up to kSettled. Loaded ones count as settled.
  static constexpr int kSettled = 100;
  std::vector<int> batches_averaged;

  std::vector<int> exact_layers;  // per layer: 1 if int16 would harm it

 private:
  struct Prepared {
    std::unique_ptr<PreparedConvolution> convolution;
    Buffer<float> folded_norm;
    std::optional<std::uint64_t> version;
  };

  const Blueprint& blueprint_;
  const Backend& backend_;
  std::vector<ParameterTensor> tensors_;
  std::vector<size_t> first_;
  size_t floats_ = 0;
  Buffer<float> values_;
  int first_trained_;  // training writes nothing that an earlier layer stores
  std::uint64_t version_ = 0, frozen_version_ = 0;
  std::mutex preparing_;
  std::map<std::tuple<int, bool, int>, Prepared> prepared_;  // by layer and use
};

}  // namespace dusknet
