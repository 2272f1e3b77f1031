#include "dusknet/network.h"

#include <algorithm>

#include "dusknet/dusknet.h"
#include "engine/core/mask.h"
#include "engine/network/engine.h"
#include "engine/network/optimizer.h"
#include "engine/network/runner.h"
#include "engine/network/weights_file.h"

namespace dusknet {
namespace {

std::array<int, 4> parameter_shape(const ParameterTensor& tensor) {
  std::array sides{1, 1, 1, 1};
  std::ranges::copy(tensor.sides(), sides.begin());
  return sides;
}

void require_shape(const std::string& what, const TensorView& tensor, const std::array<int, 4>& needed) {
  if (sides_of(shape_of(tensor)) == needed) return;
  fail(ErrorKind::argument, {}, "{} must have the shape ({}, {}, {}, {})", what, needed[0], needed[1], needed[2],
       needed[3]);
}

// Where gradients enter the layers that are not losses.
std::vector<int> loss_inputs(const Blueprint& blueprint) {
  const auto is_loss = [&](int layer) { return layer != kNetworkInput && blueprint.layer(layer).is_loss; };
  std::vector<int> layers;
  for (int layer = kNetworkInput; layer < blueprint.size(); ++layer) {
    if (!is_loss(layer) && (layer + 1 == blueprint.size() || is_loss(layer + 1))) layers.push_back(layer);
  }
  return layers;
}

}  // namespace

struct Network::State {
  State(const NetworkSpec& spec, const Options& options, std::uint64_t own_seed)
      : engine(Blueprint(spec, options), options), outputs(loss_inputs(engine.blueprint)), seed(own_seed) {
    engine.parameters.initialize(seed);
    engine.parameters.load(spec);
    reshape(engine.blueprint.input());
  }

  void reshape(Shape shape) {
    infos = engine.blueprint.infer_shapes(shape);
    input = shape;
  }

  Runner& prepare(Shape shape, Mode mode) {
    const bool training = mode == Mode::training;
    if (training && !engine.blueprint.training_notes().errors.empty())
      throw Error(engine.blueprint.training_notes().errors[0]);
    reshape(shape);
    last_run = nullptr;
    awaits_backward = false;
    std::optional<Runner>& runner = training ? trainer : predictor;
    if (!runner)
      runner.emplace(
          engine.parameters,
          PlanRequest{.outputs = outputs, .training = training, .input_gradient = training, .keep_all = true});
    runner->resize(shape);
    return *runner;
  }

  void require_layer(int layer) const {
    if (layer < 0 || layer >= engine.blueprint.size())
      fail(ErrorKind::argument, {}, "there is no layer {}; they are numbered 0 to {}", layer,
           engine.blueprint.size() - 1);
  }

  Runner& trained() {
    if (!trainer)
      fail(ErrorKind::argument, {}, "there are no gradients yet; call forward in training, and then backward");
    return *trainer;
  }

  Runner& before_backward() {
    if (!awaits_backward) fail(ErrorKind::argument, {}, "each backward needs a forward in training before it");
    return trained();
  }

  void backward(bool losses) {
    trained().backward({.losses = losses});
    awaits_backward = false;
    images += input.n;
  }

  double backward_from(const Targets& targets) {
    Runner& runner = before_backward();
    if (!engine.blueprint.layer(engine.blueprint.size() - 1).is_loss)
      fail(ErrorKind::argument, {}, "the cfg does not end in a loss; give backward the gradients");
    for (const int layer : outputs) runner.set_output_gradient(layer, std::vector<float>(runner.shape(layer).count()));
    runner.set_targets(targets);
    backward(true);
    return runner.take_loss().total() / input.n;
  }

  const ParameterTensor& find(const std::string& name) const {
    const auto found = std::ranges::find(engine.parameters.tensors(), name, &ParameterTensor::name);
    if (found == engine.parameters.tensors().end()) fail(ErrorKind::argument, {}, "there is no parameter '{}'", name);
    return *found;
  }

  Tensor read(const std::string& name, const float* block) const {
    return {parameter_shape(find(name)), engine.parameters.get(find(name), block)};
  }

  Engine engine;
  std::vector<int> outputs;
  std::uint64_t seed, images_seen = 0;
  int images = 0, steps = 0;  // since the last update; and the updates so far
  Shape input;
  std::vector<LayerInfo> infos;
  std::optional<Runner> predictor, trainer;
  std::optional<Optimizer> optimizer;
  Runner* last_run = nullptr;
  bool awaits_backward = false;
};

Network::Network(std::unique_ptr<State> state) : state_(std::move(state)) {}
Network::Network(Network&& other) noexcept = default;
Network& Network::operator=(Network&& other) noexcept = default;
Network::~Network() = default;

Network::State& Network::state() const {
  if (!state_) fail(ErrorKind::argument, {}, "this Network has been moved from");
  return *state_;
}

Network Network::from_file(const std::string& cfg_path, const Options& options, std::uint64_t seed) {
  return from_spec(NetworkSpec::load(cfg_path, options.on_warning), options, seed);
}

Network Network::from_text(std::string_view cfg, const Options& options, std::uint64_t seed) {
  return from_spec(NetworkSpec::parse(cfg, "<cfg in memory>", options.on_warning), options, seed);
}

Network Network::from_spec(const NetworkSpec& spec, const Options& options, std::uint64_t seed) {
  return Network(std::make_unique<State>(spec, options, seed));
}

NetworkSpec Network::spec() const { return state().engine.parameters.spec(); }

std::vector<int> Network::load_weights(const std::string& path, const std::string& weights_cfg) {
  Engine& engine = state().engine;
  std::optional<Blueprint> other;
  if (!weights_cfg.empty()) other = engine.blueprint.rebuilt(NetworkSpec::load(weights_cfg));

  state().awaits_backward = false;
  const LoadedWeights loaded =
      load_starting_weights(engine.parameters, path, other ? *other : engine.blueprint, ignore_warning);
  for (const ParameterTensor& tensor : engine.parameters.tensors()) {
    if (state().optimizer && std::ranges::count(loaded.fresh_layers, tensor.layer) == 0)
      state().optimizer->restart_average(tensor);
  }
  return loaded.fresh_layers;
}

void Network::save_weights(const std::string& path) const {
  const State& own = state();
  dusknet::save_weights(own.engine.parameters, path, own.images_seen, layers(),
                        own.optimizer ? own.optimizer->result() : nullptr);
}

int Network::layers() const { return state().engine.blueprint.size(); }

void Network::resize(int batch, int width, int height, Mode mode) {
  state().prepare(checked_shape(batch, state().input.c, height, width), mode);
}

std::array<int, 4> Network::input_shape() const { return sides_of(state().input); }

std::array<int, 4> Network::output_shape(int layer) const {
  state().require_layer(layer);
  return sides_of(state().infos[layer].output);
}

std::vector<Tensor> Network::forward(TensorView input, Mode mode) {
  State& own = state();
  Runner& runner = own.prepare(shape_of(input), mode);
  runner.set_input_channels_first(input.values);
  runner.forward({own.seed, own.steps + 1, own.images, own.images_seen + own.images + own.input.n});
  own.last_run = &runner;
  own.awaits_backward = mode == Mode::training;
  std::vector<Tensor> outputs(own.outputs.size());
  std::ranges::transform(own.outputs, outputs.begin(), [&](int layer) { return runner.output_tensor(layer); });
  return outputs;
}

Tensor Network::output(int layer) {
  state().require_layer(layer);
  if (state().last_run == nullptr) fail(ErrorKind::argument, {}, "there is no output yet; call forward");
  return state().last_run->output_tensor(layer);
}

Tensor Network::backward(const std::vector<TensorView>& gradients) {
  State& own = state();
  Runner& runner = own.before_backward();
  const Blueprint& blueprint = own.engine.blueprint;
  require_count("the gradients", gradients.size(), own.outputs.size());
  for (int layer = 0; layer < layers(); ++layer) {
    for (const int source : blueprint.layer(layer).inputs) {
      if (source != kNetworkInput && blueprint.layer(source).is_loss && !blueprint.layer(layer).is_loss)
        fail(ErrorKind::cfg, blueprint.layer(layer).place,
             "your own gradients cannot pass the loss that this layer reads");
    }
  }
  for (size_t i = 0; i < gradients.size(); ++i) {
    require_shape("a gradient", gradients[i], sides_of(runner.shape(own.outputs[i])));
    runner.set_output_gradient(own.outputs[i], gradients[i].values);
  }
  own.backward(false);
  Tensor dx{sides_of(own.input), {}};
  runner.read_input_gradient(dx.values);
  return dx;
}

double Network::backward_from_targets(TensorView targets) {
  if (state().engine.blueprint.is_detector())
    fail(ErrorKind::argument, {}, "this network is a detector; call backward_from_labels");
  require_shape("the targets", targets, output_shape(layers() - 1));
  return state().backward_from({{targets.values.begin(), targets.values.end()}});
}

double Network::backward_from_labels(const std::vector<std::vector<Label>>& labels) {
  const Blueprint& blueprint = state().engine.blueprint;
  if (!blueprint.is_detector())
    fail(ErrorKind::argument, {}, "this network is not a detector; call backward_from_targets");
  require_count("the lists of labels", labels.size(), state().input.n);
  Targets targets;
  for (const std::vector<Label>& image : labels) {
    for (const auto& [class_id, box] : image) {
      const auto in_range = [](float share) { return share >= 0 && share <= 1; };
      if (class_id < 0 || class_id >= blueprint.classes() ||
          !std::ranges::all_of(std::array{box.x, box.y, box.width, box.height}, in_range) || area(box) == 0)
        fail(ErrorKind::argument, {},
             "a label needs a class from 0 to {}, and a box with an area, in fractions from 0 to 1",
             blueprint.classes() - 1);
      targets.truths.push_back({class_id, box});
    }
    targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
  }
  return state().backward_from(targets);
}

double Network::backward_from_masks(const std::vector<Mask>& masks) {
  const Blueprint& blueprint = state().engine.blueprint;
  if (blueprint.task() != TaskKind::segment)
    fail(ErrorKind::argument, {blueprint.file()}, "is not a segmenter, and learns from no masks");
  require_count("the masks", masks.size(), state().input.n);
  const Shape output = state().infos.back().output;
  Targets targets;
  for (const Mask& mask : masks) {
    require_count("a mask's pixels", mask.classes.size(), checked_shape(1, 1, mask.height, mask.width).count());
    if (std::ranges::any_of(mask.classes, [&](int id) { return id >= blueprint.classes() && id != kIgnoredPixel; }))
      fail(ErrorKind::argument, {}, "a mask's classes go from 0 to {}, and 255 is ignored", blueprint.classes() - 1);
    std::ranges::copy(resized(mask, {.width = output.w, .height = output.h}).classes,
                      std::back_inserter(targets.masks));
  }
  return state().backward_from(targets);
}

float Network::update(std::optional<float> learning_rate) {
  if (learning_rate && !(*learning_rate >= 0 && std::isfinite(*learning_rate)))
    fail(ErrorKind::argument, {}, "a learning rate must be finite, and not negative");
  State& own = state();
  if (own.images == 0) fail(ErrorKind::argument, {}, "update needs a backward before it");
  if (!own.optimizer) own.optimizer.emplace(own.engine.parameters);
  const float rate = learning_rate.value_or(own.engine.blueprint.training().schedule.rate(++own.steps));
  own.optimizer->update(own.trained().gradients(), rate, own.images);
  own.images_seen += std::exchange(own.images, 0);
  own.awaits_backward = false;
  return rate;
}

std::vector<std::string> Network::parameter_names() const {
  std::vector<std::string> names;
  for (const ParameterTensor& tensor : state().engine.parameters.tensors()) names.push_back(tensor.name());
  return names;
}

Tensor Network::parameter(const std::string& name) const {
  return state().read(name, state().engine.parameters.values());
}

void Network::set_parameter(const std::string& name, TensorView values) {
  Parameters& parameters = state().engine.parameters;
  require_shape(name, values, parameter_shape(state().find(name)));
  state().awaits_backward = false;
  const ParameterTensor& tensor = state().find(name);
  parameters.set(tensor, parameters.values(), values.values);
  if (std::optional<Optimizer>& optimizer = state().optimizer) optimizer->restart_average(tensor);
  if (!tensor.learned()) parameters.batches_averaged[tensor.layer] = Parameters::kSettled;  // as if loaded from a file
}

Tensor Network::gradient(const std::string& name) const { return state().read(name, state().trained().gradients()); }

const char* version() noexcept { return DUSKNET_VERSION; }

}  // namespace dusknet
