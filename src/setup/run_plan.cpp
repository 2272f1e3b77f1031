#include "setup/run_plan.h"

#include <cmath>

#include "core/platform/path.h"
#include "data/layout/layout.h"
#include "model/builtin_models.h"
#include "model/open_model.h"
#include "setup/adapt_cfg.h"
#include "setup/recipe.h"
#include "setup/run_data.h"

namespace dusknet {
namespace {

constexpr int kMostSteps = 1 << 30;

// The length that the request gives as epochs or steps, or 0.
int steps_asked(const RunRequest& request, const Dataset& data, int batch) {
  if (request.epochs == 0) return request.loop.stop_at;
  return static_cast<int>(clamped<double>(std::ceil(request.epochs * data.train.size() / batch), 1, kMostSteps));
}

Dataset read_labels_for(const RunRequest& request, DataRequest wanted) {
  if (request.darknet && !request.darknet->validate) wanted.splits = {SplitName::train};
  wanted.choices = request.choices;
  return read_dataset(request.data, wanted);
}

// Finds starts, and keeps count of the time that their downloads take.
struct StartFinder {
  Start operator()(const std::string& weights, const std::string& weights_cfg = "") {
    Downloader downloader{.note = listener.note, .warn = listener.warn};
    if (listener.fetch) {
      downloader.fetch = [&](const Download& download) {
        const Stopwatch clock;
        const int status = listener.fetch(download);
        seconds += clock.seconds();
        return status;
      };
    }
    return find_start(weights, weights_cfg, downloader);
  }

  const RunListener& listener;
  double seconds = 0;
};

std::string listed(const std::vector<float>& values) {
  std::string list;
  for (const float value : values) list += formatted("{}{}", list.empty() ? "" : ",", value);
  return list;
}

// Has the layer that normalises the input do it as the backbone expects. False if it did so already.
bool set_normalization(CfgEditor& cfg, const Blueprint& blueprint, const Start& start) {
  const StartingValues& own = blueprint.layer(0).start;
  if (!start.backbone || own.input_mean.empty() ||
      (own.input_mean == start.backbone->mean && own.input_std == start.backbone->deviation))
    return false;
  cfg.set(0, "input_mean", listed(start.backbone->mean));
  cfg.set(0, "input_std", listed(start.backbone->deviation));
  return true;
}

std::optional<RunPlan> use_network(const RunRequest& request, const RunListener& listener, StartFinder& find) {
  Blueprint blueprint = load_network(request.cfg, listener.warn, request.size);
  check_trainable(blueprint, listener.warn);
  Dataset data = read_labels_for(request, request_for(blueprint));
  Start start = request.resume ? Start() : find(request.weights, request.weights_cfg);
  CfgEditor cfg = blueprint.editor();
  if (request.flip) cfg.set(kNet, "flip", *request.flip ? 1 : 0);
  if (set_normalization(cfg, blueprint, start) || request.flip)
    blueprint = Blueprint(cfg.text(), request.cfg, ignore_warning);
  std::optional<RunPhotos> photos = load_photos(data, blueprint, start, request, listener);
  if (!photos) return std::nullopt;
  const int stop_at = steps_asked(request, data, train_config(blueprint).batch);
  return RunPlan{.blueprint = std::move(blueprint),
                 .start = std::move(start),
                 .data = std::move(data),
                 .photos = std::move(*photos),
                 .stop_at = stop_at};
}

// The one that is named; or else the task's that these weights are for; or else its usual one.
const BuiltinModel& choose_model(const RunRequest& request, Task task) {
  if (!request.model.empty()) return builtin_model(request.model);
  const BuiltinModel* chosen = nullptr;
  for (const BuiltinModel& model : builtin_models()) {
    if (model.task == task && (chosen == nullptr || request.weights == model.weights)) chosen = &model;
  }
  return *chosen;
}

// Weights that come with a cfg are trained further in that network, so it must suit the request.
void require_suitable(const Blueprint& inherited, const RunRequest& request) {
  const Task task = request_for(inherited).task.value_or(Task::detect);
  if (is_folder(request.data) && task_of(find_layouts(request.data, {})[0].format) != task)
    fail(ErrorKind::argument, {inherited.file()}, "is a {}, but {} has {}; leave out --weights",
         task == Task::detect ? "detector" : "classifier", request.data, task == Task::detect ? "no boxes" : "boxes");
  if (request.model.empty()) return;
  const Blueprint named(builtin_model(request.model).cfg, request.model, ignore_warning);
  bool same = named.size() == inherited.size();
  for (int layer = 0; same && layer < named.size(); ++layer)
    same = named.weights(layer).filters.depth() == inherited.weights(layer).filters.depth();
  if (!same)
    fail(ErrorKind::argument, {request.weights},
         "is another network than {}; leave out --model to train it further, or --weights to start from {}'s own "
         "pretrained weights",
         request.model, request.model);
}

std::optional<RunPlan> choose_network(const RunRequest& request, const RunListener& listener, StartFinder& find,
                                      int ranks) {
  constexpr double kUsualHoldout = 0.2, kUsualMostMinutes = 10;
  Start start = find(request.weights, request.weights_cfg);
  std::optional<Blueprint> network;
  DataRequest wanted{.cfg = request.model};
  if (start.model) {
    network = read_blueprint(*start.model, request.size, ignore_warning);
    require_suitable(*network, request);
    wanted = request_for(*network);
  } else if (!request.model.empty()) {
    wanted.task = builtin_model(request.model).task;
  }
  wanted.classes = 0;
  wanted.usual_holdout = kUsualHoldout;
  Dataset data = read_labels_for(request, wanted);
  data.require_sound(listener.warn);
  if (data.task() == Task::classify && data.classes() < 2)
    fail(ErrorKind::data, {request.data},
         "has one class and no boxes; put each class's images in a folder of its own, or add the boxes");
  if (!network) {
    const BuiltinModel& model = choose_model(request, data.task());
    if (request.weights.empty()) start = find(model.weights);
    network.emplace(model.cfg, model.name, ignore_warning, request.size.width > 0 ? request.size : choose_size(data));
  }
  std::optional<RunPhotos> photos = load_photos(data, *network, start, request, listener);
  if (!photos) return std::nullopt;

  CfgEditor cfg = network->editor();
  set_normalization(cfg, *network, start);
  set_backbone_rates(cfg, *network, data, !start.name.empty());
  // In a few minutes, many small steps learn more than few large ones. Each rank needs a few images for batch norm.
  const int batch = round_up(std::max(data.task() == Task::detect ? 8 : 32, 4 * ranks), ranks);
  const int steps = steps_asked(request, data, batch);
  const bool keeps_anchors = start.model && network->is_detector() && network->head(network->heads().back()).matched;
  Blueprint adapted = adapt_cfg(std::move(cfg), *network, data,
                                {.batch = batch, .steps = steps, .keeps_anchors = keeps_anchors, .flip = request.flip});

  const TrainConfig config = train_config(adapted);
  std::string length = formatted("{} steps", config.schedule.max_batches);
  if (steps == 0) length += formatted(" or {:g} minutes, whichever is less", kUsualMostMinutes);
  if (request.minutes > 0) length = formatted("as many steps as fit in {:g} minutes", request.minutes);
  listener.note(formatted("chose {} at {}x{}, batch {}, rate {:g}, {}, and {}", adapted.file(), adapted.input().w,
                          adapted.input().h, batch, config.schedule.learning_rate,
                          config.augmentation.flip ? "mirroring (--no-flip if that changes an object)"
                                                   : "no mirroring (--flip if that changes no class)",
                          length));
  return RunPlan{.blueprint = std::move(adapted),
                 .start = std::move(start),
                 .data = std::move(data),
                 .photos = std::move(*photos),
                 .seconds = steps == 0 ? 60 * kUsualMostMinutes : 0,
                 .most_steps = config.schedule.max_batches};
}

void follow_record(RunRequest& request) {
  const RunRecord record = RunRecord::read(request.out);
  DataChoices& choices = request.choices;
  if (choices.holdout == 0) choices.holdout = record.choices.holdout;
  if (!choices.format) choices.format = record.choices.format;
  if (!choices.unlabelled_are_background) choices.unlabelled_are_background = record.choices.unlabelled_are_background;
  const std::string own_cfg = request.out + "/model.cfg";
  if (request.cfg.empty()) request.cfg = own_cfg;
  if (!is_file(own_cfg)) return;
  const Blueprint trained = Blueprint::load(own_cfg, ignore_warning);
  const Size size{.width = trained.input().w, .height = trained.input().h};
  if ((request.size.width > 0 && request.size != size) ||
      request.flip.value_or(train_config(trained).augmentation.flip) != train_config(trained).augmentation.flip) {
    fail(ErrorKind::argument, {request.out},
         "was trained at {}x{} with flip={:d}, and resumes so; to change that, give --weights {} --out NEW in place of "
         "--resume",
         size.width, size.height, train_config(trained).augmentation.flip, request.out);
  }
  if (request.cfg == own_cfg) return;
  const Blueprint given = Blueprint::load(request.cfg, ignore_warning);
  if (given.input() != trained.input()) request.size = size;
  if (train_config(given).augmentation.flip != train_config(trained).augmentation.flip)
    request.flip = train_config(trained).augmentation.flip;
}

}  // namespace

RunRequest resolved(RunRequest request) {
  const bool chosen = request.cfg.empty();
  if (is_folder(request.cfg))
    fail(ErrorKind::argument, {request.cfg}, "is a folder, not a cfg; to continue from a run, name it after --weights");
  if (!chosen && !request.model.empty())
    fail(ErrorKind::argument, {request.cfg}, "is named as well as the model {}; give one of them", request.model);
  if ((request.minutes > 0) + (request.epochs > 0) + (chosen && !request.resume && request.loop.stop_at > 0) > 1)
    fail(ErrorKind::argument, {}, "minutes, epochs and steps each set the run's length; give one of them");
  if (request.out.empty())
    request.out = formatted("runs/{}", chosen ? dataset_name(request.data) : Path(request.cfg).stem().string());
  if (request.resume) follow_record(request);
  return request;
}

std::optional<RunPlan> plan_run(const RunRequest& request, const RunListener& listener, Communicator& ranks) {
  StartFinder find{.listener = listener};
  std::optional<RunPlan> plan =
      request.cfg.empty() ? choose_network(request, listener, find, ranks.size) : use_network(request, listener, find);
  if (!plan) return plan;
  plan->download_seconds = find.seconds;
  if (request.minutes > 0) {
    plan->seconds = 60 * request.minutes;
    plan->most_steps = kMostSteps;
  }
  return plan;
}

}  // namespace dusknet
