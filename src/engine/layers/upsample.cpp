// Repeats each cell or, with a negative stride, sums each block.
#include "engine/layers/common/window_average.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Upsample final : public WindowAverageLayer {
 public:
  explicit Upsample(const LayerSource& source)
      : WindowAverageLayer(source), stride_(source.keys.integer("stride", 2, {-1024, 1024})) {
    if (stride_ == 0) source.keys.reject("stride", "stride must not be 0");
    scale_ =
        source.keys.real("scale", 1) * static_cast<float>(stride_ < 0 ? stride_ * stride_ : 1);  // a gather averages
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override {
    const auto scaled = [&](int length) {
      return stride_ > 0 ? std::int64_t{length} * stride_ : block().outputs(length);
    };
    return {checked_shape(x[0].n, x[0].c, scaled(x[0].h), scaled(x[0].w))};
  }
  void reshape(LayerState& state, const Backend& backend) const override {
    const auto table = [&](int length) {
      return stride_ > 0 ? AxisTable::repeat(stride_, length) : AxisTable::window(block(), length);
    };
    set_index(state, backend, AxisTable::identity(state.y.c), table(state.x[0].h), table(state.x[0].w));
  }

  LayerOptions options() const override { return UpsampleOptions{stride_, scale_}; }

 private:
  Axis block() const { return {-stride_, -stride_}; }

  int stride_;
};

}  // namespace

std::unique_ptr<Layer> make_upsample(const LayerSource& source) { return std::make_unique<Upsample>(source); }

}  // namespace dusknet
