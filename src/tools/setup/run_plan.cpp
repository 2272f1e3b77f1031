#include "tools/setup/run_plan.h"

#include <cmath>

#include "engine/core/platform/path.h"
#include "engine/core/platform/resources.h"
#include "engine/core/stopwatch.h"
#include "tools/data/layout/layout.h"
#include "tools/model/open_model.h"
#include "tools/setup/adapt_cfg.h"
#include "tools/setup/kept_plan.h"
#include "tools/setup/start.h"
#include "tools/tasks/heads.h"

namespace dusknet {
namespace {

constexpr int kMostSteps = 1 << 30;

// The length that the request gives as epochs or steps, or 0.
int steps_asked(const RunRequest& request, const Dataset& data, int batch) {
  if (request.epochs == 0) return request.steps;
  return static_cast<int>(clamped<double>(std::ceil(request.epochs * data.train.size() / batch), 1, kMostSteps));
}

Dataset read_labels_for(const RunRequest& request, DataRequest wanted) {
  if (request.darknet && !request.darknet->validate) wanted.splits = {SplitName::train};
  wanted.choices = data_choices(request);
  wanted.lenient = request.options.lenient;
  wanted.holds_out = !request.darknet && !request.holdout && !request.resume;
  // A stored run may have validated on test/, and its own list of photos says which of the unlabelled ones it took.
  wanted.test_validates = request.darknet || request.resume;
  if (request.resume && !request.background) wanted.choices.unlabelled_are_background = true;
  return read_datasets(request.data, request.more_data, wanted);
}

std::string listed(const std::vector<float>& values) {
  std::string list;
  for (const float value : values) list += formatted("{}{}", list.empty() ? "" : ",", value);
  return list;
}

// Has the layer that normalises the input do it as the backbone expects. False if it did so already.
bool set_normalization(NetworkSpec& cfg, const Blueprint& blueprint, const Start& start) {
  const StartingValues& own = blueprint.layer(0).start;
  if (!start.backbone || own.input_mean.empty() ||
      (own.input_mean == start.backbone->mean && own.input_std == start.backbone->deviation))
    return false;
  cfg.layers[0].set({{"input_mean", listed(start.backbone->mean)}, {"input_std", listed(start.backbone->deviation)}});
  return true;
}

std::optional<RunPlan> use_network(const RunRequest& request, StartFinder& find) {
  Blueprint blueprint = request.own_network(request.options);
  if (!request.resume) blueprint.require_complete(request.options);
  check_trainable(blueprint, request.options.on_warning);
  // Darknet's spellings train only detectors and classifiers.
  if (request.darknet) blueprint = with_task(std::move(blueprint), TaskKind::classify);
  if (blueprint.outlines() != nullptr && request.task == "boxes")
    fail(ErrorKind::argument, {blueprint.file()},
         "learns outlines too; leave out --task, or take [outlines] out of it");
  Dataset data = read_labels_for(request, request_for(blueprint));

  blueprint = with_task(std::move(blueprint), data.task());
  Start start = request.resume ? Start() : find.asked();
  const auto has_tensors = [](const Section& layer) { return !layer.tensors.empty(); };
  if (request.network && request.weights.empty() && !request.resume &&
      std::ranges::any_of(request.network->layers, has_tensors))
    start = {.name = "the network's tensors",
             .model = ModelFiles{.spec = *request.network, .has_tensors = true, .layers = request.options.layers}};
  NetworkSpec cfg = blueprint.spec();
  if (request.flip) set_mirroring(cfg, *request.flip);
  if (set_normalization(cfg, blueprint, start) || request.flip) blueprint = blueprint.rebuilt(cfg);
  std::optional<RunPhotos> photos = load_photos(data, blueprint, start, request);
  if (!photos) return std::nullopt;
  const int stop_at = steps_asked(request, data, blueprint.training().batch);
  return RunPlan{.blueprint = std::move(blueprint),
                 .start = std::move(start),
                 .data = std::move(data),
                 .photos = std::move(*photos),
                 .stop_at = stop_at};
}

// Weights that come with a cfg are trained further in that network, so it must suit the request.
void require_suitable(const Blueprint& inherited, const RunRequest& request) {
  if (is_folder(request.data) && request.task.empty()) {
    const Format format =
        find_layouts(request.data, {.choices = data_choices(request), .may_be_negatives = true})[0].format;
    if (const bool boxes = facts_of(task_of(format)).has_boxes; boxes != facts_of(inherited.task()).has_boxes)
      require_task(inherited, task_of(format),
                   formatted("{} has {}boxes; leave out --weights", request.data, boxes ? "" : "no "));
  }
  if (request.model.empty()) return;
  const Blueprint named(builtin_model(request.model).spec());
  bool same = named.size() == inherited.size();
  for (int layer = 0; same && layer < named.size(); ++layer)
    same = named.weights(layer).filters.depth() == inherited.weights(layer).filters.depth();
  if (!same)
    fail(ErrorKind::argument, {request.weights},
         "is another network than {}; leave out --model to train it further, or --weights to start from {}'s own "
         "pretrained weights",
         request.model, request.model);
}

// Whether the request names a classifier, for data that has masks or numbers.
bool lends_its_body(const RunRequest& request) {
  if (builtin_model(request.model).task != TaskKind::classify) return false;
  if (!request.task.empty()) return data_choices(request).task != TaskKind::detect;
  try {
    return has_dense_targets(task_of(find_layouts(request.data, {.choices = data_choices(request)})[0].format));
  } catch (const Error&) {
    return false;  // reading it as classes may still work, or will say why not
  }
}

Dataset read_data_for(const RunRequest& request, const Start& start) {
  DataRequest wanted{.cfg = request.model};
  if (start.model) {
    const Blueprint inherited = read_blueprint(*start.model);
    require_suitable(inherited, request);
    wanted = request_for(inherited);
    wanted.task_is_open = false;
    const bool gets_new_heads =
        inherited.is_detector() && inherited.head(inherited.heads()[0]).is_anchor_free() && is_for_inference(inherited);
    if (gets_new_heads || (inherited.training().kept_views == 0 && takes_our_loss(inherited)))
      wanted.outlines.reset();  // so the data decides
  } else if (!request.model.empty() && !lends_its_body(request)) {
    wanted = request_for(Blueprint(builtin_model(request.model).spec()));
    wanted.needed = {};
    wanted.outlines.reset();
  }
  wanted.classes = 0;

  Dataset data = read_labels_for(request, wanted);
  data.require_sound(request.options.on_warning);
  if (data.task() == TaskKind::classify && data.classes() < 2)
    fail(ErrorKind::data, {request.data},
         "has one class and no boxes; put each class's images in a folder of its own, or add the boxes");
  return data;
}

constexpr double kUsualMostMinutes = 10;

// How many pixels of samples this machine can train the network on in that time. It times a few small predictions.
double pixels_in(double seconds, const Blueprint& blueprint, int batch, const Options& options) {
  constexpr int kSide = 192, kRuns = 5;
  constexpr double kStepsCost = 2.5;  // against predicting its samples
  Engine engine(blueprint.rebuilt(blueprint.spec()),
                {.device = options.device, .precision = "float32", .threads = options.threads});
  Runner network(engine.parameters, {.outputs = blueprint.raw_outputs()});
  const Shape input{.n = std::max(batch / 2, 1), .c = blueprint.input().c, .h = kSide, .w = kSide};
  network.resize(blueprint.fits(input) ? input : blueprint.input());
  double least = INFINITY;
  for (int run = 0; run < kRuns; ++run) {
    const Stopwatch clock;
    network.forward();
    engine.backend->wait();
    least = std::min(least, clock.seconds());
  }
  // To a power of 2, so that a machine nearly always gives the same answer.
  return kUsualPixels * std::exp2(std::round(std::log2(seconds * network.shape(kNetworkInput).pixels() /
                                                       (kStepsCost * least) / kUsualPixels)));
}

// How many pixels the run can train on. That depends on the machine only if the run has a time limit.
double pixels_for(const RunRequest& request, const Dataset& data, const Blueprint& network, int batch,
                  Communicator& ranks) {
  const double sample = std::pow(facts_of(data.task()).recipe().figures().sample_side, 2);
  if (const int steps = steps_asked(request, data, batch); steps > 0) return sample * batch * steps;
  double pixels = ranks.size * pixels_in(60 * (request.minutes > 0 ? request.minutes : kUsualMostMinutes), network,
                                         batch / ranks.size, request.options);
  if (request.minutes == 0) pixels = std::min(pixels, sample * batch * usual_steps(data, batch));
  ranks.broadcast(pixels);
  return pixels;
}

void note_choices(const RunPlan& plan, const RunRequest& request) {
  const Blueprint& network = plan.blueprint;
  const TrainConfig config = network.training();
  const Size window = config.augmentation.window;
  std::string length = formatted("{} steps", config.schedule.max_batches);
  if (plan.seconds > 0) length += formatted(" or {:g} minutes, whichever is less", kUsualMostMinutes);
  if (request.minutes > 0) length = formatted("as many steps as fit in {:g} minutes", request.minutes);
  const char* mirroring = "no mirroring (--flip if that changes no class)";
  if (config.augmentation.flip_when_safe) mirroring = "mirroring of the classes that prove safe";
  if (config.augmentation.flip) mirroring = "mirroring";
  request.on_note(formatted(
      "chose {} at {}x{}{}, batch {}, rate {:g}, {}, and {}", network.file(), network.input().w, network.input().h,
      window.width > 0 ? formatted(", trained on windows of {}x{}", window.width, window.height) : "", config.batch,
      config.schedule.learning_rate, mirroring, length));
}

Blueprint builtin_network(const BuiltinModel& model, TaskKind task, bool kept) {
  Blueprint network(model.spec());
  return facts_of(task).has_boxes ? std::move(network) : network.rebuilt(with_head_for(network, task, kept));
}

std::optional<RunPlan> keep_outputs(const Blueprint& network, const KeptChoices& choices, Start start, Dataset data,
                                    RunRequest request) {
  constexpr int kMostCachedMb = 200;  // photos are read once for each view, and the memory is for their outputs
  request.cache_mb = std::min(request.cache_mb, kMostCachedMb);
  if (choices.folds > 0) data.held_out = 0;
  NetworkSpec cfg = network.spec();
  set_normalization(cfg, network, start);
  Blueprint adapted = adapt_kept(network.rebuilt(cfg), data, choices, request.flip);
  std::optional<RunPhotos> photos = load_photos(data, adapted, start, request);
  if (!photos) return std::nullopt;
  request.on_note(formatted(
      "chose {} at {}x{}, with its body frozen and run once on {} of each photo, {}, and {} steps", network.file(),
      choices.size.width, choices.size.height, choices.views == 1 ? "one view" : formatted("{} views", choices.views),
      adapted.training().augmentation.flip ? "mirroring" : "no mirroring (--flip if that changes no label)",
      choices.steps));
  const bool is_slow = network.spec().file == kStrongModel;
  request.on_note(formatted(
      "a photo will take about {:.0f} ms here{}", std::max(1000 * choices.photo_seconds, 1.0),
      is_slow ? formatted("; --model {} is several times faster, and less accurate", facts_of(data.task()).usual_model)
              : ""));
  if (!choices.fits && request.minutes > 0)
    request.options.on_warning(
        "the frozen body needs more time or memory than that for so many photos, so the run will take longer");
  const std::string model = start.model ? "" : formatted("--model {} ", network.file());
  return RunPlan{.blueprint = std::move(adapted),
                 .start = std::move(start),
                 .data = std::move(data),
                 .photos = std::move(*photos),
                 .is_timed = true,
                 .choices = model + choices.flags()};
}

// The strong body is the better start wherever it can run in the time, unless the pictures are too small to show it
// much.
bool suits_strong_body(const Dataset& data, const RunRequest& request) {
  constexpr double kLeastSide = 64;
  return request.model.empty() && request.weights.empty() && request.freeze == 0 && !facts_of(data.task()).has_boxes &&
         !data.train.pixels && quantile(PhotoShapes(data.train).sides, 0.5) >= kLeastSide;
}

// With so few photos, fine-tuning wears away more than it teaches.
bool has_few_photos(const Dataset& data) {
  constexpr int kFewOfAClass = 30, kFew = 100;
  return data.train.size() <= (data.task() == TaskKind::classify ? kFewOfAClass * data.classes() : kFew);
}

std::optional<RunPlan> fine_tune(const BuiltinModel& builtin, Start start, Dataset data, const RunRequest& request,
                                 Communicator& ranks) {
  Blueprint network =
      start.model ? read_blueprint(*start.model) : builtin_network(builtin, data.task(), /*kept=*/false);
  if (request.views > 0)
    fail(ErrorKind::argument, {}, "--views is for a pretrained body that stays frozen, which {} does not",
         network.file());
  // A model that has been trained here or in Darknet goes on as it is.
  const bool imported = start.model && is_for_inference(network), continues = start.model && !imported;
  const Recipe& recipe = facts_of(data.task()).recipe();
  Hardware hardware{.ranks = ranks.size,
                    .threads = request.options.threads > 0 ? request.options.threads : usable_cpus(),
                    .is_gpu = request.options.device != "cpu"};
  ranks.broadcast(hardware);
  const int batch = round_up(recipe.batch(network, imported, hardware), ranks.size);

  Choices choices{.size = input_size(request.options),
                  .window = {.width = request.window_width, .height = request.window_height},
                  .frozen_stride = request.freeze};
  std::string flags = start.stands_in_for.empty() && (start.model || !request.model.empty() ||
                                                      !request.weights.empty() || builtin.task == TaskKind::detect)
                          ? ""
                          : formatted("--model {} ", builtin.name);
  if (continues) {
    if (request.window_width > 0 || request.freeze > 0)
      fail(ErrorKind::argument, {request.weights},
           "goes on with its own windows and frozen layers, so leave out --window and --freeze");
    if (request.options.width > 0)
      network = read_blueprint(*start.model, {.width = request.options.width, .height = request.options.height});
  } else {
    choices = recipe.choose(choices, data, pixels_for(request, data, network, batch, ranks));
    NetworkSpec sized = network.spec();
    recipe.write_choices(sized, choices);
    network = network.rebuilt(sized);
    network.infer_shapes(network.training().samples(1));  // which refuses a window that does not work
    flags += formatted("--size {}x{} --freeze {} ", choices.size.width, choices.size.height, choices.frozen_stride);
    if (network.training().augmentation.window.width > 0)
      flags += formatted("--window {}x{} ", choices.window.width, choices.window.height);
  }
  if (!hardware.is_gpu && hardware.threads > 2)
    flags += formatted("--threads {} ", hardware.threads);  // which set the batch
  std::optional<RunPhotos> photos = load_photos(data, network, start, request);
  if (!photos) return std::nullopt;
  if (imported) {
    start.model = made_trainable(*start.model, network, data, choices.frozen_stride);
    network = read_blueprint(*start.model);
  }

  NetworkSpec cfg = network.spec();
  set_normalization(cfg, network, start);
  if (!start.model) set_backbone_rates(cfg, network, data, start.name.empty() ? 0 : choices.frozen_stride);
  const int steps = steps_asked(request, data, batch);
  RunPlan plan{.blueprint = adapt_cfg(
                   std::move(cfg), network, data,
                   {.batch = batch, .steps = steps, .trained = start.model.has_value(), .flip = request.flip}),
               .start = std::move(start),
               .data = std::move(data),
               .photos = std::move(*photos),
               .seconds = steps == 0 ? 60 * kUsualMostMinutes : 0,
               .choices = flags};
  plan.most_steps = plan.blueprint.training().schedule.max_batches;
  note_choices(plan, request);
  return plan;
}

std::optional<RunPlan> choose_network(const RunRequest& request, StartFinder& find, Communicator& ranks) {
  Start start = find.asked();
  Dataset data = read_data_for(request, start);
  if (suits_strong_body(data, request)) {
    const BuiltinModel& strong = builtin_model(kStrongModel);
    const Blueprint network = builtin_network(strong, data.task(), /*kept=*/true);
    const KeptChoices choices = choose_kept(network, data, request, /*continues=*/false, ranks);
    if (!choices.fits)
      request.on_note(
          formatted("{} learns more from each photo, but needs more time or memory for so many", kStrongModel));
    if (std::optional<Start> found =
            choices.fits ? find.if_at_hand(strong, facts_of(data.task()).usual_model) : std::nullopt)
      return keep_outputs(network, choices, std::move(*found), std::move(data), request);
  }
  if (request.weights.empty()) start = find.usual(data.task());
  const BuiltinModel& builtin = choose_model(request, data.task());
  const bool is_pretrained =
      !start.model && !start.name.empty() && builtin.task == TaskKind::classify && request.freeze == 0;
  const bool must_keep = start.model
                             ? read_blueprint(*start.model).training().kept_views > 0
                             : is_pretrained && (builtin.name == std::string(kStrongModel) || request.views > 0);
  if (must_keep || (is_pretrained && start.backbone && has_few_photos(data))) {
    const Blueprint network =
        start.model ? read_blueprint(*start.model) : builtin_network(builtin, data.task(), /*kept=*/true);
    const KeptChoices choices = choose_kept(network, data, request, /*continues=*/start.model.has_value(), ranks);
    return keep_outputs(network, choices, std::move(start), std::move(data), request);
  }
  return fine_tune(builtin, std::move(start), std::move(data), request, ranks);
}

}  // namespace

std::optional<RunPlan> plan_run(const RunRequest& request, Communicator& ranks) {
  StartFinder find(request);
  std::optional<RunPlan> plan = request.cfg.empty() ? choose_network(request, find, ranks) : use_network(request, find);
  if (!plan) return plan;
  plan->download_seconds = find.download_seconds;
  if (request.minutes > 0 && !plan->is_timed) {
    plan->seconds = 60 * request.minutes;
    plan->most_steps = kMostSteps;
  }
  return plan;
}

}  // namespace dusknet
