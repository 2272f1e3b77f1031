#include "engine/network/runner.h"

#include <algorithm>

#include "engine/core/stopwatch.h"
#include "engine/core/thread_pool.h"

namespace dusknet {

Runner::Runner(Parameters& parameters, PlanRequest request)
    : parameters_(parameters),
      blueprint_(parameters.blueprint()),
      backend_(parameters.backend()),
      request_(std::move(request)),
      states_(blueprint_.size()) {
  if (!request_.training) return;
  gradients_.reserve(backend_, parameters.floats());
  tally_.reserve(backend_, 1);
}

void Runner::resize(Shape input) {
  if (!plan_.tensors.empty() && shape(kNetworkInput) == input) return;
  const bool exact = request_.exact || request_.batch_statistics;
  plan_ = make_plan(blueprint_, input, request_, {.banding = backend_.banding(), .exact = exact});
  version_seen_.reset();
  recording_.reset();
  try {
    arena_.reserve(backend_, plan_.floats);
    for (const auto& operation : plan_.operations) bind(operation->first, operation->inputs, operation->last);
    for (int layer = 0; layer < blueprint_.size(); ++layer) {
      if (plan_.layers[layer].backward) bind(layer, blueprint_.layer(layer).inputs, layer);
    }
    moves_statistics_ = std::ranges::any_of(plan_.operations, [&](const auto& operation) {
      const LayerState& state = states_[operation->first];
      return state.training && state.weights.mean != nullptr && !state.fixed_statistics;
    });
    SlotAssigner::Heads heads;
    for (const int head : blueprint_.heads()) {
      if (plan_.layers[head].backward && blueprint_.head(head).loss == HeadLoss::dynamic)
        heads.emplace_back(&blueprint_.head(head), &states_[head]);
    }
    assigner_.bind(heads, backend_);
  } catch (...) {
    plan_ = {};  // so that the next resize starts afresh
    throw;
  }
}

int Runner::last_fused_with(int layer) const {
  const auto own = std::ranges::find(plan_.operations, layer, &Operation::first);
  return own != plan_.operations.end() ? (*own)->last : layer;
}

View Runner::place(int layer, const std::optional<Placement>& placement) const {
  if (!placement) return {shape(layer)};
  return {shape(layer), arena_.data() + placement->offset, placement->stride};
}

void Runner::bind(int layer, const std::vector<int>& inputs, int output) {
  using Flow = PlannedLayer::Flow;
  const PlannedLayer& planned = plan_.layers[layer];
  LayerState& state = states_[layer];
  state.training = planned.training;
  state.may_round = backend_.int16() && !planned.training && !request_.exact && !request_.batch_statistics;
  state.previous = layer > 0 ? &states_[layer - 1] : nullptr;
  state.network_input = shape(kNetworkInput);
  state.x.clear();
  state.dx.clear();
  for (const int source : inputs) state.x.push_back(view(source));
  for (size_t i = 0; i < planned.flows.size(); ++i)
    state.dx.push_back(planned.flows[i] == Flow::none ? Sink()
                                                      : Sink{gradient(inputs[i]), planned.flows[i] == Flow::adds});
  state.y = view(output);
  state.dy = gradient(output);
  state.saved = planned.saved ? arena_.data() + *planned.saved : nullptr;
  state.weight_shape = &blueprint_.weights(layer);
  state.weights = parameters_.of_layer(layer, parameters_.values());
  if (planned.backward) state.gradients = parameters_.of_layer(layer, gradients());
  blueprint_.layer(layer).reshape(state, backend_);
  // A frozen layer computes with its statistics, so a layer that shares them must not move them.
  if (const int owner = blueprint_.owner(layer); owner != layer && owner < blueprint_.first_unfrozen())
    state.fixed_statistics = true;
}

void Runner::set_given(int layer, std::span<const float> channels_last) {
  backend_.upload(view(layer).data, channels_last.data(), shape(layer).count() * sizeof(float));
}

View Runner::copy_output(int layer, std::vector<float>& storage) const {
  const View output = view(layer);
  storage.resize((output.pixels() - 1) * output.stride + output.c);
  backend_.download(storage.data(), output.data, storage.size() * sizeof(float));
  return {output, storage.data(), output.stride};
}

Pass Runner::begin_pass() const {
  return {.backend = backend_,
          .draws = {context_.seed, static_cast<std::uint64_t>(context_.step), context_.first_sample},
          .images_seen = context_.images_seen,
          .targets = targets_.data(),
          .masks = mask_pixels_ > 0 ? masks_.data() : nullptr,
          .squashing = blueprint_.squashing(),
          .truths = {truths_.data(), first_truth_.data()},
          .outlines = outlines_,
          .host_targets = &host_targets_,
          .tally = tally_.data()};
}

template <class Work>
void Runner::timed(int layer, Pass& pass, const Work& work) {
  const Stopwatch stopwatch;
  pass.draws.layer = layer;
  work();
  if (seconds == nullptr) return;
  backend_.wait();
  (*seconds)[layer] += stopwatch.seconds();
}

void Runner::run_operations() {
  Pass pass = begin_pass();
  for (const auto& operation : plan_.operations) {
    const int layer = operation->first;
    if (plan_.layers[layer].training && moves_statistics_) {
      // A plain mean of the batches so far, until there are enough for Darknet's rate of 1 in 100.
      int& batches = parameters_.batches_averaged[blueprint_.owner(layer)];
      batches = std::min(batches + 1, Parameters::kSettled);
      states_[layer].rolling_rate = 1 / static_cast<float>(batches);
    }
    timed(layer, pass, [&] { operation->run(states_[layer], pass); });
  }
}

void Runner::forward(const StepContext& context) {
  context_ = context;
  const bool stale = version_seen_ != parameters_.version();
  if (stale) {
    for (const auto& operation : plan_.operations) {
      operation->prepare(parameters_);
      const int layer = operation->first;
      // A convolution in inference has been fused, and has prepared itself.
      if (!plan_.layers[layer].training && blueprint_.weights(layer).kind != WeightShape::Kind::deconvolutional)
        continue;
      const bool exact = !request_.training || parameters_.exact_layers[layer] != 0;
      states_[layer].convolution =
          parameters_.convolution(layer, {.algorithm = exact ? 0 : backend_.training_algorithm()});
    }
  }
  // A device can replay only its own kernels, and not what a user's layer does on the host.
  if (request_.training || request_.batch_statistics || stale || seconds != nullptr || blueprint_.has_custom_layers()) {
    run_operations();
  } else {
    backend_.repeat(recording_, [&] { run_operations(); });
  }
  version_seen_ = parameters_.version();
  if (moves_statistics_) parameters_.mark_trained();
}

void Runner::set_targets(const Targets& targets) {
  target_values_ = targets.values.size();
  targets_.assign(backend_, targets.values);
  mask_pixels_ = targets.masks.size();
  masks_.assign(backend_, targets.masks);
  truth_count_ = targets.truths.size();
  truths_.assign(backend_, targets.truths);
  first_truth_.assign(backend_, targets.first_truth);
  points_.assign(backend_, targets.points);
  inside_.assign(backend_, targets.inside);
  outlines_ = {.points = points_.data(),
               .inside = inside_.data(),
               .truths = targets.points.size(),
               .all_points = targets.inside.size()};
  if (!blueprint_.has_custom_layers()) return;

  const Shape output = shape(blueprint_.outputs().back());
  host_targets_ = {};
  if (!targets.values.empty()) host_targets_.values = {.shape = sides_of(output), .values = targets.values};
  const ptrdiff_t pixels = ptrdiff_t{output.h} * output.w;
  for (auto mask = targets.masks.begin(); targets.masks.end() - mask >= pixels; mask += pixels)
    host_targets_.masks.push_back({.width = output.w, .height = output.h, .classes = {mask, mask + pixels}});
  for (int n = 0; n < output.n && blueprint_.is_detector(); ++n)
    host_targets_.labels.emplace_back(targets.truths.begin() + targets.first_truth[n],
                                      targets.truths.begin() + targets.first_truth[n + 1]);
}

void Runner::backward(const BackwardOptions& options) {
  int losses = 0;
  for (int number = 0; number < blueprint_.size() && options.losses; ++number) {
    const Layer& layer = blueprint_.layer(number);
    if (!plan_.layers[number].backward || !layer.is_loss) continue;
    ++losses;
    const size_t given = target_values_ + mask_pixels_ * shape(number).c;
    const bool of_objects = &layer == blueprint_.outlines() || std::ranges::count(blueprint_.heads(), number) > 0;
    if (!layer.is_custom && !of_objects && shape(number).count() != given) {
      fail(ErrorKind::cfg, layer.place, "[{}] has {} values for each image, but the targets have {}", layer.kind,
           shape(number).per_sample(), given / shape(number).n);
    }
  }
  Pass pass = begin_pass();
  if (request_.input_gradient && std::ranges::count(request_.outputs, kNetworkInput) == 0)
    pass.cleared({gradient(kNetworkInput)});
  pass.loss_weight = 1.0 / std::max(losses, 1);
  if (options.losses) pass.assignment = assigner_.run(pass, truth_count_);
  for (int number = blueprint_.size() - 1; number >= 0; --number) {
    const Layer& layer = blueprint_.layer(number);
    if (layer.stop_backward > 1 && context_.step < layer.stop_backward) break;
    if (!plan_.layers[number].backward || (layer.is_loss && !options.losses)) continue;
    timed(number, pass, [&] { layer.backward(states_[number], pass); });
    if (options.after_layer) options.after_layer(number);
  }
}

Loss Runner::take_loss() {
  Loss loss, none;
  backend_.download(&loss, &tally_.data()->loss, sizeof loss);
  backend_.upload(&tally_.data()->loss, &none, sizeof none);
  return loss;
}

}  // namespace dusknet
