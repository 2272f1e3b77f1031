// One caller's run of a network: its tensors and tables at the current shape. Parameters are shared, not copied.
#pragma once

#include <optional>

#include "engine/layers/common/slot_assigner.h"
#include "engine/network/parameters.h"
#include "engine/network/plan.h"

namespace dusknet {

// What a training pass should have produced.
struct Targets {
  std::vector<float> values;               // a classifier's or a regressor's: [sample][output]
  std::vector<Label> truths;               // a detector's, image after image
  std::vector<int> first_truth{0};         // per image, and one more
  std::vector<std::uint8_t> masks = {};    // a segmenter's, at the size of its output
  std::vector<OutlinePoints> points = {};  // for outlines: a grid for each truth
  std::vector<std::uint8_t> inside = {};   // for each of their points
  std::vector<Outline> outlines = {};      // that those were taken from, to be shown
};

// Where a pass stands in training.
struct StepContext {
  std::uint64_t seed = 0;
  int step = 0, first_sample = 0;
  std::uint64_t images_seen = 0;
};

struct BackwardOptions {
  bool losses = true;  // without them, gradients come only from the request's outputs
  std::function<void(int)> after_layer = nullptr;
};

class Runner {
 public:
  // Has no shape until resize().
  Runner(Parameters& parameters, PlanRequest request);

  // Afterwards the network equals one that never had another shape. Memory only grows.
  void resize(Shape input);
  Shape shape(int layer) const { return plan_.tensor(layer).shape; }

  // The last of the layers that run as one with this one, whose time it is given.
  int last_fused_with(int layer) const;
  // Whether no sample's results depend on the others in its batch.
  bool keeps_samples_apart() const { return !moves_statistics_ && !blueprint_.has_custom_layers(); }

  size_t tensor_bytes() const { return plan_.floats * sizeof(float); }

  void set_input(std::span<const float> channels_last) { set_given(kNetworkInput, channels_last); }
  // For each of the request's given layers.
  void set_given(int layer, std::span<const float> channels_last);
  void set_input_channels_first(std::span<const float> values) {
    scatter(backend_, values, view(kNetworkInput), staging_);
  }
  void forward(const StepContext& context = {});

  // Copies one of the request's outputs to the host, channels first.
  void read_output(int layer, std::vector<float>& values) { gather(backend_, view(layer), values, staging_); }
  Tensor output_tensor(int layer) {
    Tensor tensor{.shape = sides_of(shape(layer))};
    read_output(layer, tensor.values);
    return tensor;
  }
  // Copies an output to `storage` as it lies in memory, channels last.
  View copy_output(int layer, std::vector<float>& storage) const;

  // Before backward, for each of the request's outputs.
  void set_output_gradient(int layer, std::span<const float> channels_first) {
    scatter(backend_, channels_first, gradient(layer), staging_);
  }
  // Before backward, for the losses.
  void set_targets(const Targets& targets);
  // Adds to gradients().
  void backward(const BackwardOptions& options = {});
  // The loss since the last call: the mean over the loss layers, summed over the samples.
  Loss take_loss();
  // Zero where frozen layers keep it from arriving.
  void read_input_gradient(std::vector<float>& channels_first) {
    gather(backend_, gradient(kNetworkInput), channels_first, staging_);
  }
  // Laid out as the parameters are.
  float* gradients() const { return gradients_.data(); }

  // When set, every pass adds each layer's seconds to it.
  std::vector<double>* seconds = nullptr;

 private:
  View view(int layer) const { return place(layer, plan_.tensor(layer).values); }
  View gradient(int layer) const { return place(layer, plan_.tensor(layer).gradient); }
  View place(int layer, const std::optional<Placement>& placement) const;
  void bind(int layer, const std::vector<int>& inputs, int output);
  template <class Work>
  void timed(int layer, Pass& pass, const Work& work);
  void run_operations();
  Pass begin_pass() const;

  Parameters& parameters_;
  const Blueprint& blueprint_;
  const Backend& backend_;
  PlanRequest request_;
  Plan plan_;
  std::vector<LayerState> states_;
  StepContext context_;
  bool moves_statistics_ = false;
  std::optional<std::uint64_t> version_seen_;
  Buffer<float> arena_, gradients_, staging_, targets_;
  Buffer<OutlinePoints> points_;
  Buffer<Label> truths_;
  Buffer<int> first_truth_;
  Buffer<std::uint8_t> masks_, inside_;
  OutlineTable outlines_;
  LossTargets host_targets_;
  Buffer<LossTally> tally_;
  SlotAssigner assigner_;
  size_t truth_count_ = 0, target_values_ = 0, mask_pixels_ = 0;
  std::unique_ptr<Recording> recording_;
};

}  // namespace dusknet
