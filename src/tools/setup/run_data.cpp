#include "tools/setup/run_plan.h"

#include "engine/core/platform/resources.h"
#include "tools/data/image_cache.h"

namespace dusknet {
namespace {

// What the closest zoom of training shows whole.
Size pixels_needed(const Blueprint& blueprint) {
  const float zoom = std::max(make_task(blueprint)->closest_zoom(), 1.0F);
  const auto side = [&](int pixels) {
    return static_cast<int>(std::min<float>(zoom * static_cast<float>(pixels), kMaxSide));
  };
  return {side(blueprint.input().w), side(blueprint.input().h)};
}

// Under a memory cap, the cache takes half of what training leaves: the rest is for decoding and the kernels' scratch.
size_t cache_bytes(const Blueprint& blueprint, const RunRequest& request) {
  const float zoom = std::max(blueprint.training().random, 1.0F);
  const double needed =
      request.options.device == "cpu" ? 1.25 * zoom * zoom * static_cast<double>(training_bytes(blueprint)) : 0;
  return static_cast<size_t>(
      clamped((static_cast<double>(available_memory()) - needed) / 2, 0.0, request.cache_mb * 0x1p20));
}

// A few photos may be gone, as after a damaged one was deleted.
bool are_the_same(const PhotoSet& recorded, const PhotoSet& found) {
  return std::ranges::includes(recorded, found) && 10 * found.size() >= 9 * recorded.size();
}

// A checkpoint's place in the data, and its best score, mean something only for the photos that it was made with.
RunPhotos photos_to_resume(Dataset& data, const RunRequest& request) {
  RunPhotos recorded = RunPhotos::read(request.out, data.train);
  // Which photos with no label file are background was settled when the run began.
  for (Split* split : {&data.train, &data.valid}) {
    std::erase_if(split->examples, [&](const Example& example) {
      return data.task() == TaskKind::detect && example.label_file.empty() && !recorded.train.empty() &&
             !recorded.train.contains(example.content) && !recorded.valid.contains(example.content);
    });
  }
  if (data.valid_is_test && recorded.valid.empty() && !recorded.train.empty()) data.valid.examples.clear();
  if (data.held_out == 0 && !recorded.valid.empty() && data.valid.size() == 0)
    data.held_out = static_cast<double>(recorded.valid.size()) / data.train.size();
  if (data.held_out > 0 && !recorded.valid.empty()) hold_out(data, recorded.valid);
  const bool unknown = recorded.train.empty();
  if (unknown && !is_file(request.out + "/run.json") && is_file(request.out + "/model.cfg") && data.valid.size() == 0 &&
      data.held_out == 0) {
    fail(ErrorKind::training, {request.out},
         "has lost run.json, which says what was held out; bring it back, or train on with --weights {} --out NEW",
         request.out);
  }
  if (unknown ? !RunRecord::read(request.out).trained_on.empty()
              : !are_the_same(recorded.train, photos_of(data.train))) {
    fail(ErrorKind::training, {request.data},
         "is not the data that {0} was trained on; to train on with it, give --weights {0} --out NEW in place of "
         "--resume",
         request.out);
  }
  return recorded;
}

// Photos that this run or an earlier one trains on are not scored, and near copies of the earlier one's are leaks.
void leave_out_learnt(Dataset& data, RunPhotos& photos, const RunRequest& request) {
  // Whoever names the training set as the validation set has asked to score on it. A resumed run keeps its own.
  const auto is_asked_for = [&](const Example& example) {
    return photos.train.contains(example.content) || photos.valid.contains(example.content);
  };
  if (!std::ranges::all_of(data.valid.examples, is_asked_for)) {
    const PhotoSet seen = photos.seen();
    const auto was_seen = [&](const Example& example) { return seen.contains(example.content); };
    if (const size_t left_out = std::erase_if(data.valid.examples, was_seen); left_out > 0)
      data.warnings.push_back(
          located({request.data}, formatted("{} validation photos are also trained on, and are not scored", left_out)));
  }
  if (photos.earlier.empty()) return;
  Split remembered;
  remembered.examples = photos.remembered();
  photos.leaks.merge(find_leaks(remembered.pointers(), data.valid.pointers(), data));
}

}  // namespace

std::optional<RunPhotos> load_photos(Dataset& data, const Blueprint& blueprint, const Start& start,
                                     const RunRequest& request) {
  data.train.needed = pixels_needed(blueprint);
  data.valid.needed = request_for(blueprint).needed;
  ThreadPool pool(request.options.threads);
  const bool whole = decode_all(
      data, cache_bytes(blueprint, request), pool,
      [&](int done, int total) {
        request.on_reading(done, total);
        return !request.should_stop();
      },
      blueprint.training().augmentation);
  data.require_sound(request.options.on_warning);
  if (!whole) return std::nullopt;

  RunPhotos photos;
  if (request.resume) photos = photos_to_resume(data, request);
  const RunPhotos earlier = start.model ? RunPhotos::read(start.model->run_folder, data.train) : RunPhotos();
  photos.earlier.merge(earlier.seen());
  photos.thumbnails.insert(earlier.thumbnails.begin(), earlier.thumbnails.end());
  photos.leaks = settle_validation(data, photos.earlier, earlier.valid);
  photos.train.merge(photos_of(data.train));
  if (!request.darknet) leave_out_learnt(data, photos, request);
  for (const Example& example : data.train.examples) {
    if (!example.thumbnail.empty()) photos.thumbnails.try_emplace(example.content, example.thumbnail);
  }
  if (request.resume && !photos.valid.empty() && !are_the_same(photos.valid, photos_of(data.valid))) {
    fail(ErrorKind::training, {request.data},
         "has other validation photos than {0} was scored on; to train on with them, give --weights {0} --out NEW in "
         "place of --resume",
         request.out);
  }
  photos.valid = photos_of(data.valid);
  PhotoSet labels = labels_of(data, data.train);
  labels.merge(labels_of(data, data.valid));
  if (!photos.labels.empty() && !std::ranges::includes(photos.labels, labels))
    fail(ErrorKind::training, {request.data},
         "has other labels than {0} was trained with; to train on with them, give --weights {0} --out NEW in place of "
         "--resume",
         request.out);
  photos.labels.merge(labels);
  leave_out_near_copies(data, data.valid, photos.leaks, request.keep_near_copies || request.darknet);
  data.require_sound(request.options.on_warning);
  request.on_note(data.summary());
  if (!data.near_copies_note().empty()) request.on_note(data.near_copies_note());

  if (request.darknet && request.darknet->validate && data.valid.size() == 0) data.valid = data.train;
  if (!request.darknet && data.valid.size() == 0 && blueprint.training().folds == 0)
    request.options.on_warning(
        located({request.data}, "has no validation set, and none is held out, so best.weights is simply the last"));
  return photos;
}

}  // namespace dusknet
