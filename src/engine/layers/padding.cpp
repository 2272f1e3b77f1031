#include "engine/layers/common/window_average.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class PaddingLayer final : public WindowAverageLayer {
 public:
  explicit PaddingLayer(const LayerSource& source) : WindowAverageLayer(source) {
    const Keys& keys = source.keys;
    constexpr Range kAmount{-kMaxSide, kMaxSide};
    const int all = keys.integer("padding", 0, kAmount);
    down_ = {keys.integer("pad_top", all, kAmount), keys.integer("pad_bottom", all, kAmount)};
    across_ = {keys.integer("pad_left", all, kAmount), keys.integer("pad_right", all, kAmount)};
    mode_ = keys.choice("mode", PadMode::constant, {"constant", "replicate", "reflect", "circular"});
    fill_ = keys.real("value", 0, {-0x1.fffffep127, 0x1.fffffep127});
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    return {checked_shape(x[0].n, x[0].c, padded_length(down_, mode_, x[0].h, "height"),
                          padded_length(across_, mode_, x[0].w, "width"))};
  }
  void reshape(LayerState& state, const Backend& backend) const override {
    const Shape x = state.x[0];
    set_index(state, backend, AxisTable::identity(x.c), AxisTable::padding(down_, mode_, x.h),
              AxisTable::padding(across_, mode_, x.w));
  }

  LayerOptions options() const override { return PaddingOptions{down_, across_, mode_, fill_}; }

 private:
  PadAxis down_, across_;
  PadMode mode_;
};

}  // namespace

std::unique_ptr<Layer> make_padding(const LayerSource& source) { return std::make_unique<PaddingLayer>(source); }

}  // namespace dusknet
