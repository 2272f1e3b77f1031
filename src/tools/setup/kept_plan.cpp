#include "tools/setup/kept_plan.h"

#include <cmath>

#include "engine/core/stopwatch.h"
#include "engine/network/engine.h"
#include "tools/inference/kept_outputs.h"
#include "tools/setup/adapt_cfg.h"
#include "tools/tasks/task.h"

namespace dusknet {
namespace {

// What suits a task's head.
struct HeadFigures {
  int largest_side, smallest_side;
  int batch, steps, folds;
  double rate, decay;
};

HeadFigures figures_of(TaskKind task) {
  if (task == TaskKind::classify)
    return {
        .largest_side = 224, .smallest_side = 140, .batch = 32, .steps = 1000, .folds = 5, .rate = 0.001, .decay = 0.1};
  return {.largest_side = task == TaskKind::segment ? 336 : 280,
          .smallest_side = 168,
          .batch = 8,
          .steps = 1000,
          .folds = 3,
          .rate = 0.002,
          .decay = 0.1};
}

Shape picture_of(const Blueprint& network, Size size) {
  return {.n = 1, .c = network.input().c, .h = size.height, .w = size.width};
}

struct Work {
  double body = 0, head = 0;  // operations for one picture
};

Work work_for(const Blueprint& network, Size size) {
  Work work;
  for (int layer = 0; const LayerInfo& info : network.infer_shapes(picture_of(network, size)))
    (layer++ <= network.first_unfrozen() ? work.body : work.head) += info.flops;
  return work;
}

// In the network's own layers, on this machine.
double operations_per_second(const Blueprint& network, const Options& options) {
  constexpr int kRuns = 3;
  constexpr double kMostSeconds = 0.5;
  Engine engine(network.rebuilt(network.spec()),
                {.device = options.device, .precision = options.precision, .threads = options.threads},
                Workload::prediction);
  Runner runner(engine.parameters, {.outputs = network.raw_outputs()});
  runner.resize(network.input());
  runner.forward();
  double least = INFINITY;
  const Stopwatch all;
  for (int run = 0; run < kRuns && all.seconds() < kMostSeconds; ++run) {
    const Stopwatch clock;
    runner.forward();
    engine.backend->wait();
    least = std::min(least, clock.seconds());
  }
  const Work work = work_for(network, {.width = network.input().w, .height = network.input().h});
  return (work.body + work.head) / least;
}

// Sides in the photos' shape that lose no pixels: multiples of a transformer's patch, or else of 32.
Size size_for(const Blueprint& network, const PhotoShapes& shapes, double side) {
  int unit = 32;
  for (int layer = 1; layer < network.size(); ++layer) {
    if (network.layer(layer).kind == "tokens") unit = network.weights(layer - 1).filters.width;
  }
  const auto whole = [&](double length) { return unit * std::max(2, static_cast<int>(std::lround(length / unit))); };
  const double stretch = std::sqrt(quantile(shapes.aspects, 0.5));
  return {.width = whole(side * stretch), .height = whole(side / stretch)};
}

}  // namespace

std::string KeptChoices::flags() const { return formatted("--size {}x{} --views {} ", size.width, size.height, views); }

KeptChoices choose_kept(const Blueprint& network, const Dataset& data, const RunRequest& request, bool continues,
                        Communicator& ranks) {
  constexpr int kMostCrossValidated = 250, kLeastCrossValidated = 6, kSideStep = 28, kMostViews = 16,
                kEnoughViews = 2000, kLeastSteps = 300;
  constexpr double kMostZoom = 3, kUsualSeconds = 600, kUsualSpeed = 2e11;
  // Loading and saving, in predictions; drawing a view; and a training step against predicting its samples.
  constexpr double kPredictionsAround = 60, kOperationsToDraw = 6e8, kStepsCost = 6;
  const HeadFigures figures = figures_of(data.task());
  const int photos = data.train.size();
  const bool has_no_validation = data.valid.size() == 0 && (data.held_out == 0 || data.holdout_is_usual);
  const bool cross_validates = has_no_validation && !continues && !request.holdout && ranks.size == 1 &&
                               photos >= kLeastCrossValidated && photos <= kMostCrossValidated;
  KeptChoices choices{.folds = cross_validates ? figures.folds : 0};

  double speed = operations_per_second(network, request.options);
  ranks.broadcast(speed);
  int steps = request.steps;
  if (request.epochs > 0)
    steps = static_cast<int>(clamped<double>(std::ceil(request.epochs * photos / figures.batch), 1, 1 << 30));
  // A run of so many steps makes the same choices on any machine.
  const double budget =
      (steps > 0 ? kUsualSpeed : speed) * (request.minutes > 0 ? 60 * request.minutes : kUsualSeconds) -
      kPredictionsAround * work_for(network, {.width = 224, .height = 224}).body;

  const PhotoShapes shapes(data.train);
  const Size given = continues && request.options.width == 0
                         ? Size{.width = network.input().w, .height = network.input().h}
                         : input_size(request.options);
  const double largest = std::min<double>(figures.largest_side, kMostZoom * quantile(shapes.sides, 0.5));
  for (int less = 0; !choices.fits && (less == 0 || (given.width == 0 && largest - less >= figures.smallest_side));
       less += kSideStep) {
    choices.size = given.width > 0 ? given : size_for(network, shapes, largest - less);
    const Work work = work_for(network, choices.size);
    const double view = work.body + kOperationsToDraw,
                 step = kStepsCost * work.head * figures.batch * (1 + choices.folds);
    const auto bytes = static_cast<double>(KeptOutputs::bytes_for(network, picture_of(network, choices.size)));
    // The head may take a third of the time, or more if it must.
    const int wanted_steps = std::max(figures.steps * std::min(photos, 200) / 200, kLeastSteps);
    choices.steps = steps > 0 ? steps : static_cast<int>(clamped<double>(budget / 3 / step, kLeastSteps, wanted_steps));
    const double for_views = steps > 0 ? budget : budget - step * choices.steps;
    const double views = (std::min(for_views / view, KeptOutputs::kMostBytes / bytes) - data.valid.size()) / photos;
    const double useful =
        std::min<double>(clamped(kEnoughViews / photos, 2, kMostViews), 1.0 * choices.steps * figures.batch / photos);
    choices.fits = views >= 1;
    choices.views = request.views > 0 ? request.views : static_cast<int>(std::max(std::min(views, useful), 1.0));
    choices.photo_seconds = (work.body + work.head) / speed;
  }
  return choices;
}

Blueprint adapt_kept(const Blueprint& network, const Dataset& data, const KeptChoices& choices,
                     std::optional<bool> flip) {
  const HeadFigures figures = figures_of(data.task());
  NetworkSpec cfg = network.spec();
  cfg.net.set({{"width", choices.size.width},
               {"height", choices.size.height},
               {"kept_views", choices.views},
               {"folds", choices.folds}});
  cfg.net.set({{"batch", figures.batch},
               {"max_batches", choices.steps},
               {"learning_rate", figures.rate},
               {"learning_rate_min", figures.rate / 100},
               {"decay", figures.decay},
               {"cosine_hold", 0.1}});
  // Both would go through all the frozen weights at every step.
  cfg.net.set({{"clip_norm", 0}, {"ema_decay", 0}});
  plain_recipe().write_training(cfg, network, data, /*trained=*/false);
  if (flip) set_mirroring(cfg, *flip);
  plain_recipe().write_outputs(cfg, network, data, /*trained=*/false);
  return network.rebuilt(cfg);
}

}  // namespace dusknet
