// A network from a line of text, with random parameters, run on plain arrays.
#pragma once

#include "engine/core/thread_pool.h"
#include "engine/network/runner.h"
#include "engine/network/train_config.h"
#include "support/checks.h"

namespace dusknet {

// Every space becomes a line break.
std::string cfg_text(std::string words);

inline Blueprint parsed(std::string_view cfg, const Warn& warn = ignore_warning) {
  return Blueprint(NetworkSpec::parse(cfg, "net.cfg", warn), {.on_warning = warn});
}
Blueprint blueprint_of(const std::string& words, const Warn& warn = ignore_warning);

// Layers on an input, and the batch to run.
struct Case {
  Shape input;
  std::string layers;
};

// Every layer that is not a loss, with each of its options.
std::vector<Case> layer_cases();

// Two heads with outlines, and targets for them. The heads read the first 6 channels, and their own losses
// weigh nothing.
Case outlines_case(const std::string& keys = "");
Targets outlines_targets();

// Layers on views of wider tensors, with gradients that add.
std::vector<Case> view_cases();
Shape random_shape(Random& random, int most_channels);
// Plain, depthwise and grouped ones in turn.
Case random_convolution(Random& random, int turn);

inline void on_each_instruction_set(const std::function<void()>& action) {
  for (const std::string& name : instruction_sets()) {
    INFO(name);
    use_instruction_set(name);
    action();
  }
  use_instruction_set("");
}

struct Results {
  Values y, dx, d_parameters;
};

using MakeBackend = std::unique_ptr<Backend> (*)(ThreadPool&);

inline std::unique_ptr<Backend> gpu(ThreadPool& /*pool*/) { return cuda_backend(0, false); }

struct TestNetwork {
  explicit TestNetwork(const Case& tested, MakeBackend make = cpu_backend, int threads = 3);
  TestNetwork(Blueprint network, Shape shape, MakeBackend make, int threads);

  int last() const { return blueprint.size() - 1; }
  Values predict(const Values& x);
  Values forward(const Values& x);
  // Forward and backward as in training; without `dy`, the last layer's gradient is random.
  Results train(const Values& x, Values dy = {});
  // Runs the losses, and returns the input's gradient.
  Values learn(const Values& x, const Targets& targets, Loss* loss = nullptr, std::uint64_t images_seen = 0);
  Values random_input(int seed = 1) const { return random_values(input.count(), seed); }

  Shape input;
  Blueprint blueprint;
  ThreadPool pool;
  std::unique_ptr<Backend> backend;
  Parameters parameters;
  Runner predicting, training;
};

// A prediction, a training pass, and another prediction with the rolling statistics moved.
struct Behaviour {
  explicit Behaviour(TestNetwork& net);
  Values before;
  Results trained;
  Values after;
};

// Both must come from one case. Compares prediction, training and every gradient.
void check_same(TestNetwork& found, const Behaviour& expected, double tolerance);
inline void check_same(TestNetwork& found, TestNetwork& expected, double tolerance) {
  check_same(found, Behaviour(expected), tolerance);
}
// Lists cfg files, between colons. The portable kernels take minutes on large ones.
inline const char* whole_networks() { return std::getenv("DUSKNET_WHOLE_NETWORKS"); }
// Each one's raw outputs at its own size, with batches of 1 and 3.
void check_whole_networks(MakeBackend tested, MakeBackend reference);
// Compares a few of `gradients` with central differences of objective(values), passing over kinks.
void check_gradients(Values values, const float* gradients, const std::function<double(const Values&)>& objective);
// The same for a case's input and parameters.
void check_gradients(const Case& tested, MakeBackend make);

}  // namespace dusknet
