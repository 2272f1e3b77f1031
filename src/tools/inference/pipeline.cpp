#include "tools/inference/pipeline.h"

#include <algorithm>
#include <deque>

#include "engine/core/stopwatch.h"
#include "tools/vision/detections.h"

namespace dusknet {
namespace {

// Images that the network runs together.
struct Batch {
  std::vector<Prediction> results;
  std::vector<PreparedImage> images;
  std::shared_ptr<const Bitmap> to_tile;  // tiled images go one at a time
};

// Batches that one background job works on.
struct Wave {
  std::vector<Batch> batches;
  std::optional<BackgroundJob> job;  // last, so that it stops before the others are freed
};

std::vector<OutlinedObject> tiled_detections(Predictor& predictor, const Bitmap& bitmap,
                                             const PredictOptions& options) {
  const Size picture{bitmap.width, bitmap.height},
      given{.width = options.tile_size, .height = options.tile_height > 0 ? options.tile_height : options.tile_size};
  std::vector<TileResult> results;
  for (const PixelBox& tile : tiles_of(picture, given.width > 0 ? given : predictor.size(), given.width == 0)) {
    predictor.run(std::array{predictor.prepare(results.empty() ? bitmap : cropped(bitmap, tile), options.letterbox)});
    std::vector<OutlinedObject> found = predictor.answer(0, options).objects;
    // Joining takes time as the square of a class's boxes.
    while (!found.empty() && is_negligible(found.back(), found.size() - 1)) found.pop_back();
    results.push_back({.tile = tile, .objects = std::move(found)});
  }
  std::vector<OutlinedObject> objects =
      join_tiles(results, picture, options.nms_threshold.value_or(Suppression().overlap));
  std::erase_if(objects, [&](const Detection& object) { return object.score <= options.least_score(); });
  return objects;
}

void prepare(const Predictor& predictor, Batch& batch, int i, const PredictOptions& options, const LoadImage& load) {
  Prediction& result = batch.results[i];
  try {
    const std::shared_ptr<const Bitmap> bitmap = load(result.image);
    result.size = bitmap->full_size();
    if (options.keeps_picture && bitmap->reduced_from.width == 0) result.picture = bitmap;
    if (options.tiles())
      batch.to_tile = bitmap->lent.first ? std::make_shared<Bitmap>(with_channels(*bitmap, bitmap->channels)) : bitmap;
    if (!options.tiles()) batch.images[i] = predictor.prepare(*bitmap, options.letterbox);
  } catch (const Error& error) {
    result.error = error;
  }
}

void run(Predictor& predictor, Batch& batch, const PredictOptions& options) {
  std::erase_if(batch.images, [](const PreparedImage& image) { return image.values.empty(); });
  const Stopwatch stopwatch;
  if (!batch.images.empty()) predictor.run(std::exchange(batch.images, {}));
  const double seconds = stopwatch.seconds() / static_cast<double>(batch.results.size());
  for (int index = 0; Prediction & result : batch.results) {
    if (result.error) continue;
    result.seconds = seconds;
    if (options.tiles()) {
      result.objects = tiled_detections(predictor, *std::exchange(batch.to_tile, nullptr), options);
    } else {
      static_cast<Answer&>(result) = predictor.answer(index++, options);
    }
    predictor.task().select(result, options);
  }
}

}  // namespace

void predict_each(Predictor& predictor, ThreadPool& pool, int count, const PredictOptions& options,
                  const LoadImage& load, const std::function<bool(Prediction&)>& visit) {
  if (options.tiles()) require_boxes(predictor.blueprint(), "tiles are for detectors");
  constexpr int kMostDecoders = 8;  // more would only hold more pictures in memory
  constexpr int kBatchesPerThread = 4;
  const int size = options.tiles() ? 1 : predictor.batch();
  // Threads that each take whole images never wait for each other. That needs enough images, and room for their
  // tensors.
  const bool across = pool.available() > 1 && count >= 2 * size * pool.size() && predictor.can_be_copied(pool.size());
  const int wave_size = across ? kBatchesPerThread * pool.size() : 1;
  const int ahead = across ? 2 : 1 + divide_up(std::min(pool.size(), kMostDecoders), 2 * size);
  std::deque<Wave> waves;
  for (int queued = 0; queued < count || !waves.empty(); waves.pop_front()) {
    while (queued < count && std::ssize(waves) < ahead) {
      Wave& wave = waves.emplace_back();
      while (queued < count && std::ssize(wave.batches) < wave_size) {
        Batch& batch = wave.batches.emplace_back();
        while (queued < count && std::ssize(batch.results) < size) batch.results.emplace_back().image = queued++;
        batch.images.resize(batch.results.size());
      }
      const auto whole_batch = [&](int index) {
        Batch& batch = wave.batches[index];
        for (int i = 0; i < std::ssize(batch.results); ++i) prepare(predictor, batch, i, options, load);
        predictor.with_copy([&](Predictor& copy) { run(copy, batch, options); });
      };
      const auto one_image = [&](int i) { prepare(predictor, wave.batches[0], i, options, load); };
      const int images = static_cast<int>(wave.batches[0].results.size());
      if (across) {
        wave.job.emplace(pool, static_cast<int>(wave.batches.size()), whole_batch);
      } else if (count > size) {
        wave.job.emplace(pool, images, one_image);
      } else {
        pool.for_each(images, one_image);  // a lone batch has nothing to overlap with
      }
    }
    Wave& wave = waves.front();
    if (wave.job) wave.job->finish();
    for (Batch& batch : wave.batches) {
      if (!across) run(predictor, batch, options);
      if (!std::ranges::all_of(batch.results, visit)) return;
    }
  }
}

}  // namespace dusknet
