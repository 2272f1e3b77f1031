// Cuts out the centre, or in training a random window, and maps [0, 1] to [-1, 1] unless `noadjust` is set.
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class CropLayer final : public Layer {
 public:
  explicit CropLayer(const LayerSource& source)
      : Layer(source),
        height_(source.keys.integer("crop_height", 1, kPositive)),
        width_(source.keys.integer("crop_width", 1, kPositive)),
        adjust_(!source.keys.flag("noadjust")),
        flip_(source.keys.training().flag("flip")) {
    source.keys.warn_if_set({"angle", "shift"});
    source.keys.warn_if_set({"saturation", "exposure"}, 1);
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    if (height_ > x[0].h || width_ > x[0].w)
      fail(ErrorKind::cfg, {}, "cannot cut {}x{} out of {}", width_, height_, to_string(x[0]));
    return {{x[0].n, x[0].c, height_, width_}};
  }
  void forward(LayerState& state, const Pass& pass) const override {
    crop(state.x[0], state.y, Direction::forward, state, pass);
  }
  void backward(LayerState& state, const Pass& pass) const override {
    crop(pass.cleared(state.dx[0]), state.dy, Direction::backward, state, pass);
  }

  LayerOptions options() const override { return CropOptions{height_, width_, adjust_}; }

 private:
  enum class Direction { forward, backward };

  void crop(const View& whole, const View& cut, Direction direction, const LayerState& state, const Pass& pass) const {
    pass.run(Crop{whole, cut, adjust_ ? 2.0F : 1.0F, adjust_ ? -1.0F : 0.0F, direction == Direction::backward,
                  state.training, state.training && flip_, pass.draws});
  }

  int height_, width_;
  bool adjust_, flip_;
};

}  // namespace

std::unique_ptr<Layer> make_crop(const LayerSource& source) { return std::make_unique<CropLayer>(source); }

}  // namespace dusknet
