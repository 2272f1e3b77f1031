#include "tools/inference/scoring.h"

#include <numeric>

#include "engine/core/file.h"
#include "engine/core/platform/resources.h"
#include "tools/data/class_names.h"
#include "tools/data/image_cache.h"
#include "tools/data/layout/layout.h"
#include "tools/data/names.h"

namespace dusknet {
namespace {

// The run's own way to read its data holds wherever it fits.
DataChoices choices_for(const OpenModel& model, const ScoreRequest& request, DataRequest wanted) {
  const DataChoices recorded = data_choices(model.run.request);
  DataChoices choices = data_choices(request);
  if (!choices.unlabelled_are_background) choices.unlabelled_are_background = recorded.unlabelled_are_background;
  if (!choices.task) wanted.choices.task = choices.task = recorded.task;
  if (!choices.format.empty() || recorded.format.empty()) return choices;
  try {
    wanted.choices.format = recorded.format;
    find_layouts(request.data, wanted);
    choices.format = wanted.choices.format;
  } catch (const Error&) {
    // The data has no annotations in the run's format. Any other error comes again when it is read.
  }
  return choices;
}

// For each of the data's classes, its number in the model.
std::vector<int> classes_in_model(const OpenModel& model, const Dataset& data, const std::string& path,
                                  const Warn& warn) {
  std::vector<int> by_name = match_classes(data.names, model.names);
  std::vector<std::string> unknown;
  for (int id = 0; id < data.classes(); ++id) {
    if (by_name[id] == kNoClass) unknown.push_back(data.names[id]);
  }
  // A run on data with no names has their numbers for names.
  const bool both_named =
      data.named && model.named &&
      (model.names.back() != std::to_string(model.names.size() - 1) || unknown.size() < data.names.size());
  if (both_named && unknown.size() < data.names.size()) {
    if (!unknown.empty())
      warn(located({path}, formatted("has [{}], which the model lacks, so they are not scored; the model has [{}]",
                                     first_few(unknown), first_few(model.names))));
    return by_name;
  }
  const std::string both =
      formatted("has the classes [{}], but the model has [{}]", first_few(data.names), first_few(model.names));
  if (data.names.size() > model.names.size()) fail(ErrorKind::data, {path}, "{}; is it the right data?", both);
  if (both_named && !model.named_by_user)
    fail(ErrorKind::data, {path},
         "{}; if those are the same, list the data's names in the model's order in a file, and give it as --names",
         both);
  if (both_named) warn(located({path}, both + ", so they are paired by number"));
  std::vector<int> by_number(data.classes());
  std::iota(by_number.begin(), by_number.end(), 0);
  return by_number;
}

// Gives the data the model's classes, and drops what is of no such class.
void adopt_classes(Dataset& data, Split& split, const OpenModel& model, const std::vector<int>& numbers) {
  const auto is_unknown = [](const auto& item) { return item.class_id == kNoClass; };
  for (Example& example : split.examples) {
    if (data.task() == TaskKind::classify) example.class_id = numbers[example.class_id];
    for (Label& truth : example.truths) truth.class_id = numbers[truth.class_id];
    for (Label& ignored : example.ignored) ignored.class_id = numbers[ignored.class_id];
    if (example.regions) {
      for (Region& region : *example.regions) {
        const bool is_known = region.class_id != kIgnoredPixel && numbers[region.class_id] != kNoClass;
        region.class_id = is_known ? numbers[region.class_id] : kIgnoredPixel;
      }
    }
    for (size_t i = 0; Outline & outline : std::exchange(example.outlines, {})) {
      if (!is_unknown(example.truths[i++])) example.outlines.push_back(std::move(outline));
    }
    const std::vector<float> values = std::exchange(example.numbers, {});
    for (size_t id = 0; id < values.size(); ++id) {
      example.numbers.resize(model.names.size(), NAN);
      if (numbers[id] != kNoClass) example.numbers[numbers[id]] = values[id];
    }
    std::erase_if(example.truths, is_unknown);
    std::erase_if(example.ignored, is_unknown);
  }
  std::erase_if(split.examples, is_unknown);
  for (std::uint8_t& id : split.mask_classes)
    id = id < numbers.size() && numbers[id] != kNoClass ? numbers[id] : kIgnoredPixel;
  std::vector<std::int64_t> categories(data.category_ids.empty() ? 0 : model.names.size(), -1);
  for (size_t id = 0; id < data.category_ids.size(); ++id) {
    if (numbers[id] != kNoClass) categories[numbers[id]] = data.category_ids[id];
  }
  data.category_ids = categories;
  data.names = model.names;
}

// A score on photos that the model has learnt from says little, so they count only for the training split.
void keep_unseen(Dataset& data, Split& split, const RunPhotos& photos, const ScoreRequest& request) {
  const PhotoSet seen = photos.seen();
  const auto was_seen = [&](const Example& example) { return seen.contains(example.content); };
  if (request.split_name() == SplitName::train) {
    std::erase_if(split.examples,
                  [&](const Example& example) { return photos.valid.contains(example.content) && !was_seen(example); });
    return;
  }
  if (const size_t left_out = std::erase_if(split.examples, was_seen); split.size() == 0 && left_out > 0) {
    fail(ErrorKind::data, {request.data},
         "holds only photos that the model was trained on; score others, or give --split train to score these");
  } else if (left_out > 0) {
    data.warnings.push_back(located(
        {request.data},
        formatted("{} photos that the model was trained on are left out; --split train scores them", left_out)));
  }
}

// The run found the near copies among its own validation photos. Others are compared with the thumbnails that it keeps,
// or else with those of its training photos that the dataset has.
PhotoSet near_copies_in(Dataset& data, const RunPhotos& photos, const ScoreRequest& request, DataRequest wanted,
                        ThreadPool& pool, const ScoreListener& listener) {
  const Split& split = data[request.split_name()];
  const PhotoSet seen = photos.seen();
  PhotoSet leaks = photos.leaks;
  std::vector<const Example*> training, unknown;
  for (const Example& example : split.examples) {
    if (seen.contains(example.content)) {
      training.push_back(&example);
    } else if (!photos.valid.contains(example.content)) {
      unknown.push_back(&example);
    }
  }
  if (unknown.empty() || seen.empty() || split.pixels) return leaks;
  const std::vector<Example> remembered = photos.remembered();
  const bool knows_all = std::max(remembered.size(), training.size()) >= seen.size();
  for (const Example& example : remembered) training.push_back(&example);
  Dataset other;
  try {
    wanted.splits = {SplitName::train};
    wanted.needed = {64, 64};
    wanted.choices.outlines = false;
    if (!knows_all) other = read_datasets(request.data, request.more_data, wanted);
    decode_all(other, 0, pool, listener.on_reading);
  } catch (const Error&) {
    // It has no training set.
  }
  std::ranges::copy_if(other.train.pointers(), std::back_inserter(training),
                       [&](const Example* example) { return seen.contains(example->content); });
  leaks.merge(find_leaks(training, unknown, data));
  return leaks;
}

}  // namespace

ModelScores score_model(OpenModel& model, Predictor& predictor, const ScoreRequest& request,
                        const ScoreListener& listener) {
  constexpr size_t kMostCachedBytes = 512 << 20;
  require_valid(evaluate_fields(), request);
  EvaluationOptions options{.predict = {{.threshold = request.min_score,
                                         .nms_threshold = request.nms_threshold,
                                         .letterbox = request.letterbox,
                                         .tile = request.tile,
                                         .tile_size = request.tile_size,
                                         .max_boxes = request.max_boxes,
                                         .tile_height = request.tile_height},
                                        request.top},
                            .rules = request.rules};
  options.rules.score_threshold = model.threshold(request.threshold);
  DataRequest wanted = request_for(model.engine.blueprint);
  wanted.task_is_open = false;
  if (model.named) wanted.classes = 0;
  wanted.needed = predictor.needed(options.predict);
  wanted.splits = {request.split_name()};
  wanted.knows_training_photos = is_file(model.run_folder + "/photos.json") && !model.run_folder.empty();
  wanted.may_be_negatives = true;
  wanted.lenient = model.lenient;
  wanted.choices = choices_for(model, request, wanted);
  Dataset data = read_datasets(request.data, request.more_data, wanted);
  data.require_sound(listener.warn);
  const std::vector<int> numbers =
      classes_in_model(model, data, request.more_data.empty() ? request.data : "the joined data", listener.warn);
  decode_all(data, std::min(kMostCachedBytes, available_memory() / 4), model.engine.pool, listener.on_reading);
  data.require_sound(listener.warn);
  const RunPhotos photos =
      RunPhotos::read(model.run_folder, data.held_out > 0 ? data.train : data[request.split_name()]);
  if (data.held_out > 0) settle_validation(data, photos.seen(), photos.valid);
  Split& split = data[request.split_name()];
  const PhotoSet leaks = request.split_name() == SplitName::train
                             ? PhotoSet()
                             : near_copies_in(data, photos, request, wanted, model.engine.pool, listener);
  keep_unseen(data, split, photos, request);
  leave_out_near_copies(data, split, leaks, request.keep_near_copies);
  data.require_sound(listener.warn);
  for (const Example& example : split.examples) {
    const std::string doubt = options.predict.tiles() ? "" : model.run.doubt_about_scale(example.size);
    if (doubt.empty()) continue;
    listener.warn(located({example.path}, doubt));
    break;
  }
  listener.note(data.summary());
  if (!data.near_copies_note().empty()) listener.note(data.near_copies_note());
  if (model.named) adopt_classes(data, split, model, numbers);
  if (split.size() == 0)
    fail(ErrorKind::data, {request.data}, "has no {} photos of the model's classes", title_of(request.split_name()));
  if (const std::string doubt = doubt_about(split.size()); !doubt.empty()) listener.note(doubt);

  listener.on_data(data);
  const auto visit = [&](const Prediction& prediction) {
    listener.on_prediction(prediction, split.size());
    return true;
  };
  ModelScores scores{evaluate(predictor, model.engine.pool, split, options, visit), data.names};
  scores.threshold = class_threshold(scores, model.run.sought_class, request.threshold);
  listener.on_end(scores);
  return scores;
}

}  // namespace dusknet
