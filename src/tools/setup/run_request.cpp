#include "tools/setup/run_request.h"

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/network/train_config.h"
#include "tools/model/run_record.h"

namespace dusknet {
namespace {

void follow_record(RunRequest& request) {
  const RunRecord record = RunRecord::read(request.out);
  DataChoices& choices = request.choices;
  if (choices.holdout == 0) choices.holdout = record.choices.holdout;
  if (!choices.format) choices.format = record.choices.format;
  if (!choices.unlabelled_are_background) choices.unlabelled_are_background = record.choices.unlabelled_are_background;
  if (request.hardware.precision.empty()) request.hardware.precision = record.precision;
  const std::string own_cfg = request.out + "/model.cfg";
  if (request.cfg.empty()) request.cfg = own_cfg;
  if (!is_file(own_cfg)) return;
  const Blueprint trained = Blueprint::load(own_cfg);
  const Size size{.width = trained.input().w, .height = trained.input().h};
  if ((request.size.width > 0 && request.size != size) ||
      request.flip.value_or(trained.training().augmentation.flip) != trained.training().augmentation.flip) {
    fail(ErrorKind::argument, {request.out},
         "was trained at {}x{} with flip={:d}, and resumes so; to change that, give --weights {} --out NEW in place of "
         "--resume",
         size.width, size.height, trained.training().augmentation.flip, request.out);
  }
  if (request.cfg == own_cfg) return;
  const Blueprint given = Blueprint::load(request.cfg);
  if (given.input() != trained.input()) request.size = size;
  if (given.training().augmentation.flip != trained.training().augmentation.flip)
    request.flip = trained.training().augmentation.flip;
}

}  // namespace

RunRequest resolved(RunRequest request) {
  const bool chosen = request.cfg.empty();
  if (is_folder(request.cfg))
    fail(ErrorKind::argument, {request.cfg}, "is a folder, not a cfg; to continue from a run, name it after --weights");
  if (!chosen && (request.window.width > 0 || request.frozen_stride > 0))
    fail(ErrorKind::argument, {request.cfg},
         "says how it is trained; in place of --window and --freeze, set its window_width, window_height and "
         "stopbackward");
  if (!chosen && !request.model.empty())
    fail(ErrorKind::argument, {request.cfg}, "is named as well as the model {}; give one of them", request.model);
  if ((request.minutes > 0) + (request.epochs > 0) + (chosen && !request.resume && request.loop.stop_at > 0) > 1)
    fail(ErrorKind::argument, {}, "minutes, epochs and steps each set the run's length; give one of them");
  if (request.out.empty())
    request.out = formatted("runs/{}", chosen ? dataset_name(request.data) : Path(request.cfg).stem().string());
  if (request.resume) follow_record(request);
  return request;
}

}  // namespace dusknet
