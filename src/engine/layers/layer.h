// A layer holds its options and nothing else, so its methods are const and threads can share it. Its parameters and
// everything that changes during a run reach it through a LayerState.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dusknet/layer.h"
#include "engine/core/public_tensor.h"
#include "engine/formats/keys.h"
#include "engine/kernels/backend.h"
#include "engine/layers/options.h"

namespace dusknet {

constexpr int kNetworkInput = -1;  // as a layer number
constexpr Range kPositive{1, kMaxSide}, kNotNegative{0, kMaxSide};

// A parameter that lies in memory in its own order, as those of a user's own layer do.
struct CustomParameter {
  std::string name = {};
  Tensor start;  // with no values, if they are to be drawn

  Shape shape() const { return shape_of(start.shape); }
  std::vector<float> starting_values(Random random) const;
  bool operator==(const CustomParameter& other) const { return name == other.name && start.shape == other.start.shape; }
};

struct WeightShape {
  enum class Kind { none, convolutional, deconvolutional, connected, batchnorm, layernorm, custom };
  Kind kind = Kind::none;
  FilterShape filters;
  bool normalized = false;

  std::vector<CustomParameter> custom = {};

  // The channels that have a bias. A deconvolution's filters lead from its output to its input.
  int outputs() const { return kind == Kind::deconvolutional ? filters.channels * filters.groups : filters.count; }

  size_t values() const {
    size_t count = filters.values() + outputs() * size_t{normalized ? 4U : 1U};
    if (kind == Kind::layernorm) count += outputs();
    for (const CustomParameter& parameter : custom) count += parameter.shape().count();
    return count;
  }
  bool operator==(const WeightShape&) const = default;
};

// What the memory plan may do with a layer.
enum class Role {
  computes,
  slices,        // its output is some channels of its first input, so it is a view and never runs forward
  concatenates,  // its inputs can be written straight into its output
  sums,          // its output is the plain sum of two inputs

};

// All that follows from a layer's options and the shapes of its inputs.
struct LayerInfo {
  Shape output;
  Role role = Role::computes;
  int first_channel = 0;  // of a slice
  size_t saved = 0;       // floats kept from forward for backward
  double flops = 0;
  WeightShape weights;
};

// A layer's parameters, or their gradients. Under batch norm the bias is beta.
struct Weights {
  float *bias = nullptr, *gamma = nullptr, *mean = nullptr, *variance = nullptr, *filters = nullptr;
  std::vector<float*> custom = {};  // in the order of WeightShape::custom
};

// What a layer's activation was last given. A head whose loss works on logits reads it.
struct Preactivation {
  View sums;
  Epilogue affine;                 // from the sums to the activation's argument
  bool receives_gradient = false;  // the layer's dy is the gradient of this, and not of its output
};

struct LayerState {
  bool training = false;
  bool fixed_statistics = false;  // batch norm uses its stored ones, even in training
  bool may_round = false;         // its products, as the precision allows
  Shape network_input;
  std::vector<View> x;
  View y;
  std::vector<Sink> dx;  // null where none is wanted; written in order, since two may be the same tensor
  View dy;               // backward may overwrite it; null for a loss that nothing reads
  float* saved = nullptr;
  const WeightShape* weight_shape = nullptr;
  Weights weights, gradients;
  const PreparedConvolution* convolution = nullptr;  // of a layer that has filters
  float rolling_rate = 0;
  Preactivation preactivation;
  LayerState* previous = nullptr;  // that of the layer before

  // Built by reshape.
  WindowIndex index;
  Buffer<int> tables;
  Buffer<float> channel_data;
  Buffer<Box> anchors;
  Buffer<Costs> costs;
};

// What the layers share during one forward or backward pass.
struct Pass {
  const Backend& backend;

  Draws draws;
  std::uint64_t images_seen;
  const float* targets;       // a classifier's or a regressor's: [sample][value]
  const std::uint8_t* masks;  // or else, if it is not null, a segmenter's: [sample][row][column]
  Squashing squashing;        // of the network's output
  TruthTable truths;          // a detector's
  OutlineTable outlines;

  const LossTargets* host_targets;  // the same targets on the host, for a user's own loss
  LossTally* tally;
  double loss_weight;          // the reported loss is the mean over the loss layers
  Assignment assignment = {};  // in a backward pass: the slots that loss=dynamic has given to the truths

  void run(const Kernel& kernel) const { backend.run(kernel); }
  void report(const Costs* costs, size_t count) const {
    run(SumCosts{costs, count, tally});
    run(AddLoss{tally, loss_weight});
  }
  // Zeroes `sink` if it is to be overwritten, so that a kernel can add to only a part of it.
  View cleared(const Sink& sink) const {
    if (!sink.add) run(Sum{sink});
    return sink;
  }
};

// A layer's section of the cfg, and its place in the list.
struct LayerSource {
  const Section& section;
  const Keys& keys;
  int number;
  std::string next_section = {};  // its name in lower case; empty after the last

  // All the section's inputs. Throws if `key` should name some, and does not.
  const std::vector<int>& inputs(std::string_view key) const;
  Activation activation(Activation fallback) const;
};

// Where a layer's parameters come from before training, if not from chance.
struct StartingValues {
  std::vector<std::string> pytorch_names;    // its module in a state dict, and then its batch norm's
  std::string pytorch_scale;                 // a tensor there, with a factor for each filter
  std::vector<float> input_mean, input_std;  // it starts as (x - mean) / std, for each channel
};

class Layer {
 public:
  explicit Layer(const LayerSource& source);
  virtual ~Layer() = default;

  // Allocates nothing. Throws when the shapes do not suit the layer.
  virtual LayerInfo infer_shape(std::span<const Shape> x, bool training) const = 0;
  // Builds tables for the shapes in `state`.
  virtual void reshape(LayerState& /*state*/, const Backend& /*backend*/) const {}
  virtual void forward(LayerState& state, const Pass& pass) const = 0;
  virtual void backward(LayerState& state, const Pass& pass) const = 0;
  virtual LayerOptions options() const = 0;
  // The options that decide what its weights mean, in a few words: for `info`, and for matching a checkpoint.
  std::string description() const;
  // The layer's last activation; linear if it has none.
  Activation activation() const;

  std::string kind;
  bool is_loss = false;  // backward starts here
  bool is_custom = false;
  Place place;
  std::vector<int> inputs;
  int weights_owner;  // another layer, under share_index
  bool flipped = false, dont_load, dont_load_scales, only_forward;
  float rate_factor;
  int stop_backward;
  std::vector<int> made_for;  // if any: a stride, and the remainders that its input's rows and columns must leave
  StartingValues start;
};

// The sections' names, without their aliases.
std::vector<std::string_view> layer_kinds();
std::unique_ptr<Layer> make_layer(const LayerSource& source, const CustomLayers& custom = {});
// Makes a layer that is in no network, to be asked for its options and shapes.
std::unique_ptr<Layer> make_lone_layer(const Section& section);

std::string_view activation_name(Activation activation);
// Copies the three axes' tables to the backend, and points state.index at them.
void set_index(LayerState& state, const Backend& backend, const AxisTable& c, const AxisTable& y, const AxisTable& x);

// Between the host's values in Darknet's order and a backend's tensor. A device's go through `staging`.
void scatter(const Backend& backend, std::span<const float> from, const View& to, Buffer<float>& staging);
void gather(const Backend& backend, const View& from, std::vector<float>& to, Buffer<float>& staging);

// Zeros in the shapes of a user's layer's inputs and parameters.
LayerTensors zero_gradients(const LayerTensors& values);

}  // namespace dusknet
