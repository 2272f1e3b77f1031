#include "tools/train/scales.h"

#include "engine/core/random.h"

namespace dusknet {
namespace {

// 0 when the size is fixed.
float largest_factor(const TrainConfig& config) {
  return config.random > 0 ? std::max(config.random, 1 / config.random) : 0;
}

Shape scaled(Shape own, const TrainConfig& config, float factor) {
  if (factor == 0) return own;
  const int step = config.resize_step;
  const auto side = [&](int pixels) {
    return static_cast<int>(std::lround(static_cast<double>(factor) * pixels / step + 1)) * step;
  };
  return factor < 1 && (side(own.h) > own.h || side(own.w) > own.w) ? own
                                                                    : Shape{own.n, own.c, side(own.h), side(own.w)};
}

}  // namespace

// Fewer samples make up for their size.
static Shape whole_photos_shape(Shape windows, const TrainConfig& config) {
  Shape shape = config.whole;
  shape.n = clamped(static_cast<int>(windows.count() / shape.count()), 1, windows.n);
  return shape;
}

Shape largest_shape(const Blueprint& blueprint, const TrainConfig& config, int samples) {
  Shape shape = scaled(config.samples(samples), config, largest_factor(config));
  blueprint.infer_shapes(shape);  // refuses it before anyone allocates it
  if (config.whole_every == 0) return shape;
  const Shape whole = whole_photos_shape(config.samples(samples), config);
  blueprint.infer_shapes(whole);
  return whole.count() > shape.count() ? whole : shape;
}

Shape shape_at(Shape own, const TrainConfig& config, std::uint64_t seed, int step) {
  if (config.shows_whole_photos(step)) return whole_photos_shape(own, config);
  const int block = (step - 1) / 10, last = config.schedule.max_batches;
  const float most = largest_factor(config);
  if (most == 0 || block == 0 || (last > 0 && 10 * block > last - 100)) return scaled(own, config, most);
  return scaled(own, config, Random(seed, block, 0, Purpose::scale).factor(most));
}

void check_scales(const Blueprint& blueprint, const TrainConfig& config) {
  constexpr int kSamples = 4096;
  const float most = largest_factor(config);
  Shape previous;
  for (int i = 0; most > 0 && i <= kSamples; ++i) {
    const Shape shape = scaled(config.samples(1), config, std::pow(most, 2 * static_cast<float>(i) / kSamples - 1));
    if (std::exchange(previous, shape) == shape || blueprint.fits(shape)) continue;
    fail(ErrorKind::cfg, blueprint.layer(blueprint.heads().back()).place,
         "'random' would train at {}x{}, where the network does not work; set resize_step in [net] to its largest "
         "stride, or random=0",
         shape.w, shape.h);
  }
}

}  // namespace dusknet
