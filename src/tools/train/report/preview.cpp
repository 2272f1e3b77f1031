#include "tools/train/report/report.h"

#include <algorithm>

#include "tools/vision/drawing.h"

namespace dusknet {
Bitmap drawn(const Task& task, const Bitmap& picture, const Answer& answer, const Names& names) {
  Bitmap canvas = make_canvas(picture);
  task.draw(canvas, untracked(answer.objects), answer.mask, names);
  return canvas;
}

void draw_samples(const Dataset& data, const Blueprint& blueprint, std::uint64_t seed, ThreadPool& pool,
                  const std::function<void(const Bitmap&, const std::string& name)>& save) {
  constexpr int kSteps = 3, kMostSamples = 8;
  const TrainConfig& config = blueprint.training();
  Loader loader(data.train, blueprint, config, std::min(config.minibatch(), kMostSamples), pool);
  for (int step = 1; step <= kSteps; ++step) {
    loader.start({.seed = seed, .step = step, .images_seen = static_cast<std::uint64_t>(step - 1) * config.batch});
    Minibatch batch = loader.take();
    for (int sample = 0; sample < batch.shape.n; ++sample) {
      const Bitmap pixels = to_bitmap(dense_view(batch.shape, batch.pixels.data()), sample);
      save(drawn(loader.task(), pixels, loader.task().answer_in(loader.samples()[sample]), data.names),
           formatted("step{}_{}.png", step, sample));
    }
  }
}

}  // namespace dusknet
