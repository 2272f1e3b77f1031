// [local_avgpool], and [avgpool], which is always global.
#include "engine/layers/common/pool_window.h"
#include "engine/layers/common/window_average.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class AveragePooling final : public WindowAverageLayer {
 public:
  AveragePooling(const LayerSource& source, PoolWindow window, bool count_padding)
      : WindowAverageLayer(source), window_(window), count_padding_(count_padding) {}

  LayerInfo infer_shape(std::span<const Shape> x, bool /*training*/) const override { return {window_.output(x[0])}; }
  void reshape(LayerState& state, const Backend& backend) const override {
    window_.reshape(state, backend, count_padding_);
  }

  LayerOptions options() const override { return AveragePoolOptions{window_, count_padding_}; }

 private:
  PoolWindow window_;
  bool count_padding_;
};

}  // namespace

std::unique_ptr<Layer> make_avgpool(const LayerSource& source) {
  return std::make_unique<AveragePooling>(source, PoolWindow::global(), /*count_padding=*/false);
}
std::unique_ptr<Layer> make_local_avgpool(const LayerSource& source) {
  return std::make_unique<AveragePooling>(source, PoolWindow::read(source.keys), source.keys.flag("count_include_pad"));
}

}  // namespace dusknet
