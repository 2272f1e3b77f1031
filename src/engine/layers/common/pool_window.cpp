#include "engine/layers/common/pool_window.h"

#include "engine/layers/layer.h"

namespace dusknet {

std::array<Axis, 3> PoolWindow::resolve(Shape input) const {
  return {pool_axis(c, ceil_mode, input.c, "channels"), pool_axis(y, ceil_mode, input.h, "height"),
          pool_axis(x, ceil_mode, input.w, "width")};
}

PoolWindow PoolWindow::read(const Keys& keys) {
  const int stride = keys.integer("stride", 1, kPositive), size = keys.integer("size", stride, kNotNegative);
  const bool by_side = keys.has("pad_left") || keys.has("pad_right") || keys.has("pad_top") || keys.has("pad_bottom");
  const auto read_axis = [&](const char* size_key, const char* stride_key, const char* before_key,
                             const char* after_key) {
    PoolAxis axis{keys.integer(size_key, size, kNotNegative), keys.integer(stride_key, stride, kPositive),
                  keys.integer(before_key, 0, kNotNegative), keys.integer(after_key, 0, {-kMaxSide, kMaxSide})};
    const int total = keys.integer("padding", axis.size - 1, kNotNegative);  // Darknet's counts both sides
    if (!by_side && axis.size > 0) {
      axis.before = total / 2;
      axis.after = total - axis.before;
    }
    return axis;
  };
  const int depth = keys.integer("size_c", 1, kNotNegative);
  return {{depth, keys.integer("stride_c", std::max(depth, 1), kPositive)},
          read_axis("size_y", "stride_y", "pad_top", "pad_bottom"),
          read_axis("size_x", "stride_x", "pad_left", "pad_right"),
          keys.flag("ceil_mode")};
}

Shape PoolWindow::output(Shape input) const {
  const auto [deep, down, across] = resolve(input);
  return checked_shape(input.n, deep.outputs(input.c), down.outputs(input.h), across.outputs(input.w));
}

void PoolWindow::reshape(LayerState& state, const Backend& backend, bool count_padding) const {
  const Shape input = state.x[0];
  const auto [deep, down, across] = resolve(input);
  set_index(state, backend, AxisTable::window(deep, input.c, count_padding),
            AxisTable::window(down, input.h, count_padding), AxisTable::window(across, input.w, count_padding));
}

}  // namespace dusknet
