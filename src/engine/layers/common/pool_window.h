// The window of [maxpool], [local_avgpool] and [avgpool].
#pragma once

#include <array>

#include "engine/core/tensor.h"
#include "engine/core/window.h"
#include "engine/formats/keys.h"

namespace dusknet {

class Backend;
struct LayerState;

struct PoolWindow {
  PoolAxis c, y, x;
  bool ceil_mode = false;

  static PoolWindow read(const Keys& keys);
  static PoolWindow global() { return {{}, {0}, {0}}; }

  bool is_global() const { return x.size == 0 && y.size == 0 && c.size == 1 && c.stride == 1; }
  // Along channels, rows and columns.
  std::array<Axis, 3> resolve(Shape input) const;
  Shape output(Shape input) const;
  void reshape(LayerState& state, const Backend& backend, bool count_padding = false) const;
};

}  // namespace dusknet
