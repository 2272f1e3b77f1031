#include "tools/setup/run_request.h"

#include <utility>
#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/network/train_config.h"
#include "tools/model/builtin_models.h"
#include "tools/model/model_files.h"
#include "tools/model/run_record.h"

namespace dusknet {
namespace {

void follow_record(RunRequest& request) {
  RunRecord::read(request.out).fill_in(request, request.options);
  const std::string own_cfg = request.out + "/model.cfg";
  if (request.cfg.empty()) request.cfg = own_cfg;
  if (!is_file(own_cfg)) return;
  const Blueprint trained = Blueprint::load(own_cfg, {.layers = request.options.layers});
  const Size size{.width = trained.input().w, .height = trained.input().h};
  if ((request.options.width > 0 && input_size(request.options) != size) ||
      request.flip.value_or(trained.training().augmentation.flip) != trained.training().augmentation.flip) {
    fail(ErrorKind::argument, {request.out},
         "was trained at {}x{} with flip={:d}, and resumes so; to change that, give --weights {} --out NEW in place of "
         "--resume",
         size.width, size.height, trained.training().augmentation.flip, request.out);
  }
  if (request.cfg == own_cfg) return;
  const Blueprint given = request.own_network({.layers = request.options.layers});
  if (given.input() != trained.input())
    std::tie(request.options.width, request.options.height) = std::pair(size.width, size.height);
  if (given.training().augmentation.flip != trained.training().augmentation.flip)
    request.flip = trained.training().augmentation.flip;
}

// Either callback can stop the run, and from then on should_stop() says so.
void fill_in_callbacks(RunRequest& request) {
  request.options.on_warning = warner(request.options);
  if (!request.on_note) request.on_note = ignore_warning;
  const auto stopped = std::make_shared<bool>(false);
  request.on_step = [stopped, given = request.on_step](const TrainProgress& progress) {
    if (given && !given(progress)) *stopped = true;
    return !*stopped;
  };
  request.should_stop = [stopped, given = request.should_stop] { return *stopped = *stopped || (given && given()); };
}

}  // namespace

RunRequest resolved(RunRequest request) {
  require_valid(train_fields(), request);
  require_valid(model_fields(), request.options);
  fill_in_callbacks(request);
  const bool chosen = request.cfg.empty();
  if (is_folder(request.cfg))
    fail(ErrorKind::argument, {request.cfg}, "is a folder, not a cfg; to continue from a run, name it after --weights");
  if (!chosen && (request.window_width > 0 || request.freeze > 0 || request.views > 0))
    fail(ErrorKind::argument, {request.cfg},
         "says how it is trained; in place of --window, --freeze and --views, set its window_width, window_height, "
         "stopbackward and kept_views");
  if (!chosen && !request.model.empty())
    fail(ErrorKind::argument, {request.cfg}, "is named as well as the model {}; give one of them", request.model);
  if (is_model_name(request.model)) {  // which has its weights in it
    if (!request.weights.empty() && request.weights != request.model)
      fail(ErrorKind::argument, {}, "{} comes with its own weights; give only one of --model and --weights",
           request.model);
    request.weights = std::exchange(request.model, "");
  }
  if (!request.model.empty()) builtin_model(request.model);  // which refuses another name at once
  if ((request.minutes > 0) + (request.epochs > 0) + (chosen && !request.resume && request.steps > 0) > 1)
    fail(ErrorKind::argument, {}, "minutes, epochs and steps each set the run's length; give one of them");
  if (request.out.empty())
    request.out = formatted("runs/{}",
                            chosen || request.network ? dataset_name(request.data) : Path(request.cfg).stem().string());
  if (request.resume) follow_record(request);
  // A detector can gain or lose its outlines, so for those the new data decides.
  if (chosen && request.task.empty() && is_folder(request.weights)) {
    const std::string earlier = RunRecord::read(request.weights).request.task;
    if (earlier != "boxes" && earlier != "outlines") request.task = earlier;
  }
  return request;
}

}  // namespace dusknet
