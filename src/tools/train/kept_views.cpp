#include "tools/train/kept_views.h"

#include <climits>
#include "tools/vision/resample.h"

namespace dusknet {

KeptViews::KeptViews(Parameters& parameters, const Split& split, const Task& task)
    : outputs(parameters), blueprint_(parameters.blueprint()), split_(split), task_(task) {}

KeptViews::KeptView KeptViews::view(int example, int number, std::uint64_t seed) {
  if (const auto found = views_.find({example, number}); found != views_.end()) return found->second;
  const TrainConfig& config = blueprint_.training();
  std::vector<float> pixels(config.samples(1).count());
  const View canvas = dense_view(config.samples(1), pixels.data());
  // A detector's samples are windows, which prediction never sees.
  const bool is_plain = number == 0 && !blueprint_.is_detector();
  const Augmentation plain{.preparation = blueprint_.preparation(),
                           .label_smoothing = config.augmentation.label_smoothing};
  KeptView made{.targets = task_.draw_sample(split_, example, is_plain ? plain : config.augmentation,
                                             Random(seed, number, example, Purpose::augment), canvas)};
  if (is_plain) fit_image(*split_.image(example), plain.preparation, canvas);  // to the last bit
  const bool has_room = !outputs.is_full();
  made.outputs = outputs.of(canvas, pixels);
  if (has_room) views_[{example, number}] = made;
  return made;
}

void KeptViews::fill(std::uint64_t seed, const Progress& progress) {
  const int views = blueprint_.training().kept_views,
            all = static_cast<int>(std::min<std::int64_t>(std::int64_t{views} * split_.size(), INT_MAX));
  for (int i = 0; i < all && !outputs.is_full() && progress(i, all); ++i) view(i / views, i % views, seed);
  progress(all, all);
}

void KeptViews::load(const StepContext& context, const ExampleOrder& order, int samples, Runner& head) {
  std::vector<KeptOutputs::OfPicture> pictures;
  std::vector<Targets> targets;
  for (int sample = 0; sample < samples; ++sample) {
    const auto [example, epoch] = order.at(context.images_seen + sample, context.seed);
    KeptView own = view(example, static_cast<int>((epoch + example) % blueprint_.training().kept_views), context.seed);
    pictures.push_back(std::move(own.outputs));
    targets.push_back(std::move(own.targets));
  }
  Targets joined;
  join_targets(targets, joined);
  outputs.give(pictures, head);
  head.set_targets(joined);
}

}  // namespace dusknet
