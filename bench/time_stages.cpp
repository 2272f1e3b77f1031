// Times the work around a detector on one thread, and prints JSON with the candidate boxes, for stages.py.

#include <algorithm>
#include <cstdio>

#include "dusknet/dusknet.h"
#include "engine/core/stopwatch.h"
#include "engine/network/engine.h"
#include "engine/network/train_config.h"
#include "engine/network/weights_file.h"
#include "tools/data/augment/augment.h"
#include "tools/inference/predictor.h"

namespace dusknet {
namespace {

constexpr float kThreshold = 0.005F;  // as in evaluation, so that there are many candidates

double median_ms(const std::function<void(int)>& work) {
  std::vector<double> times(301);
  for (int run = 0; run < std::ssize(times); ++run) {
    const Stopwatch stopwatch;
    work(run);
    times[run] = 1000 * stopwatch.seconds();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// The mean, since only half of the samples are mosaics.
double augmentation_ms(const Bitmap& bitmap, const Blueprint& blueprint) {
  constexpr int kSamples = 200;
  const Split split{.channels = 3,
                    .examples = {{.truths = std::vector<Label>(15, {0, {0.5F, 0.5F, 0.2F, 0.2F}}),
                                  .cached = std::make_shared<Bitmap>(bitmap)}}};
  std::vector<float> canvas(blueprint.input().count());
  const Augmentation options = blueprint.training().augmentation;
  const Stopwatch stopwatch;
  for (int i = 0; i < kSamples; ++i)
    augment_for_detector(split, 0, options, Random(0, 0, i, Purpose::augment),
                         dense_view(blueprint.input(), canvas.data()));
  return 1000 * stopwatch.seconds() / kSamples;
}

std::string time_stages(const char* cfg, const char* weights, const char* path) {
  Engine engine(Blueprint::load(cfg), {.threads = 1});
  InputFile file(weights);
  load_weights(engine.parameters, file, ignore_warning);
  const Bitmap bitmap = load_bitmap(path, 3);
  Predictor predictor(engine.parameters);
  predictor.run(std::array{predictor.prepare(bitmap, false)});
  std::string candidates;
  for (const Detection& found : predictor.answer(0, {{.threshold = kThreshold, .nms_threshold = 1}}).objects)
    candidates += formatted("{}[{}, {}, {}, {}, {}, {}]", candidates.empty() ? "" : ",", found.class_id, found.score,
                            edges(found.box).left, edges(found.box).top, found.box.width, found.box.height);

  const Model model = Model::load(cfg, weights, {.threads = 1});
  const Image image = Image::load(path);
  return formatted(R"({{"resize": {}, "boxes": {}, "augment": {}, "detect": {}, "candidates": [{}]}})",
                   median_ms([&](int) { predictor.prepare(bitmap, false); }),
                   median_ms([&](int) { predictor.answer(0, {{.threshold = kThreshold}}); }),
                   augmentation_ms(bitmap, engine.blueprint), median_ms([&](int) { model.detect(image); }), candidates);
}

}  // namespace
}  // namespace dusknet

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: time_stages CFG WEIGHTS IMAGE");
    std::puts(dusknet::time_stages(argv[1], argv[2], argv[3]).c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
