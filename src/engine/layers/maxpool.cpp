#include "engine/layers/common/pool_window.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class MaxPooling final : public Layer {
 public:
  explicit MaxPooling(const LayerSource& source) : Layer(source), window_(PoolWindow::read(source.keys)) {
    source.keys.refuse({"maxpool_depth", "antialiasing", "maxpool_zero_nonmax"});
    source.keys.accept_unused({"out_channels"});
  }

  LayerInfo infer_shape(std::span<const Shape> x, bool training) const override {
    const Shape output = window_.output(x[0]);
    return {.output = output, .saved = training ? output.count() : 0};
  }
  void reshape(LayerState& state, const Backend& backend) const override { window_.reshape(state, backend); }
  void forward(LayerState& state, const Pass& pass) const override {
    pass.run(MaxPool<float>{state.index, volume<const float>(state.x[0]), volume(state.y), winners<int>(state)});
  }
  void backward(LayerState& state, const Pass& pass) const override {
    pass.run(MaxPoolBackward<float>{state.index, volume<const float>(state.dy), winners<const int>(state),
                                    volume(state.dx[0]), state.dx[0].add});
  }

  LayerOptions options() const override { return MaxPoolOptions{window_}; }

 private:
  template <class Int>
  static Volume<Int> winners(const LayerState& state) {
    return channels_last(state.y, reinterpret_cast<Int*>(state.saved), state.y.c);
  }

  PoolWindow window_;
};

}  // namespace

std::unique_ptr<Layer> make_maxpool(const LayerSource& source) { return std::make_unique<MaxPooling>(source); }

}  // namespace dusknet
