// Convolution and its two gradients. A connected layer is a convolution whose window is its whole input.
#pragma once

#include "engine/core/tensor.h"
#include "engine/core/window.h"
#include "engine/kernels/portable/activation.h"

namespace dusknet {

constexpr int kPanel = 16;

// Weights lie in memory as [group][panel][tap][channel][kPanel filters], padded with zeros. That is the order in which
// every instruction set's kernel reads them, so nothing is repacked and one copy serves all threads.
struct FilterShape {
  int count = 0, groups = 1;
  int channels = 0;  // that one filter sees
  int height = 1, width = 1;

  DUSK_PORTABLE int per_group() const { return count / groups; }
  DUSK_PORTABLE int taps() const { return height * width; }
  DUSK_PORTABLE int depth() const { return taps() * channels; }
  DUSK_PORTABLE size_t values() const { return static_cast<size_t>(count) * depth(); }
  DUSK_PORTABLE size_t panel_size() const { return static_cast<size_t>(depth()) * kPanel; }
  DUSK_PORTABLE bool depthwise() const { return groups > 1 && channels == 1 && count == groups; }

  // Depthwise filters share panels instead of taking one each.
  DUSK_PORTABLE int slot(int filter) const {
    return depthwise() ? filter : filter / per_group() * round_up(per_group(), kPanel) + filter % per_group();
  }
  DUSK_PORTABLE size_t stored() const { return (slot(count - 1) / kPanel + 1) * panel_size(); }
  DUSK_PORTABLE size_t index(int filter, int tap = 0, int channel = 0) const {
    const int place = slot(filter);
    return place / kPanel * panel_size() + static_cast<size_t>(tap * channels + channel) * kPanel + place % kPanel;
  }

  bool operator==(const FilterShape&) const = default;
};

struct ConvolutionGeometry {
  FilterShape filters;
  Axis y, x;
  WindowIndex index;

  // Each output pixel reads its own input pixel alone.
  bool pointwise() const {
    const auto is_identity = [](const Axis& axis) {
      return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
    };
    return is_identity(y) && is_identity(x);
  }
  // Winograd's transforms pay off once there are enough channels, filters and pixels to share them.
  bool suits_winograd(Shape output) const {
    const auto suits = [](const Axis& axis) { return axis.size == 3 && axis.stride == 1 && axis.dilation == 1; };
    return suits(y) && suits(x) && filters.groups == 1 && filters.channels >= 16 && filters.count >= 16 &&
           output.h >= 3 && output.w >= 3 && output.pixels() >= 36;
  }
};

// y = epilogue(x * weights) + residual
struct Convolve {
  ConvolutionGeometry geometry;
  const float* weights;
  View x, y;
  Epilogue epilogue = {};
  View residual = {};
  bool may_round = false;  // the operands of its products, to 12 bits or more

  size_t count() const { return y.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const FilterShape& filters = geometry.filters;
    const Cell at = y.cell(i);
    const int first_channel = at.c / filters.per_group() * filters.channels;
    float sum = 0;
    for (int tap = 0; tap < filters.taps(); ++tap) {
      const int row = geometry.index.y.source(at.y, tap / filters.width);
      const int column = geometry.index.x.source(at.x, tap % filters.width);
      if (row < 0 || column < 0) continue;
      const float* input = x.row(at.n, row, column) + first_channel;
      const float* weight = weights + filters.index(at.c, tap);
      for (int c = 0; c < filters.channels; ++c, weight += kPanel) sum += input[c] * *weight;
    }
    y[at] = epilogue(sum, at.c) + (residual ? residual[at] : 0);
  }
};

// Calls visit(tap, output row, output column) for each window that reads an input cell.
template <class Visit>
DUSK_PORTABLE void for_taps_reading(const WindowIndex& index, Cell input, const Visit& visit) {
  const AxisIndex &rows = index.y, &columns = index.x;
  for (int a = rows.first_reader[input.y]; a < rows.first_reader[input.y + 1]; ++a) {
    for (int b = columns.first_reader[input.x]; b < columns.first_reader[input.x + 1]; ++b) {
      const int down = rows.readers[a], across = columns.readers[b];
      visit(down % rows.taps * columns.taps + across % columns.taps, down / rows.taps, across / columns.taps);
    }
  }
}

struct ConvolveBackward {
  ConvolutionGeometry geometry;
  const float* weights;
  View dy;
  Sink dx;
  bool may_round = false;  // as above

  size_t count() const { return dx.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const FilterShape& filters = geometry.filters;

    const Cell at = dx.cell(i);
    const int first_filter = at.c / filters.channels * filters.per_group();
    float sum = 0;
    for_taps_reading(geometry.index, at, [&](int tap, int y, int x) {
      for (int f = first_filter; f < first_filter + filters.per_group(); ++f)
        sum += dy.row(at.n, y, x)[f] * weights[filters.index(f, tap, at.c % filters.channels)];
    });
    dx.put(at, sum);
  }
};

// Adds to d_weights, which is laid out as the weights are.
struct FilterGradient {
  ConvolutionGeometry geometry;
  View x, dy;
  float* d_weights;
  bool may_round = false;  // as above

  size_t count() const { return geometry.filters.values(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const FilterShape& filters = geometry.filters;
    const int filter = static_cast<int>(i % filters.count), k = static_cast<int>(i / filters.count);
    const int tap = k / filters.channels, channel = k % filters.channels;
    const int input_channel = filter / filters.per_group() * filters.channels + channel;
    double sum = 0;
    for (int pixel = 0; pixel < dy.pixels(); ++pixel) {
      const int row = geometry.index.y.source(pixel / dy.w % dy.h, tap / filters.width);
      const int column = geometry.index.x.source(pixel % dy.w, tap % filters.width);
      if (row >= 0 && column >= 0)
        sum += dy.row(pixel)[filter] * x.row(pixel / (dy.w * dy.h), row, column)[input_channel];
    }
    d_weights[filters.index(filter, tap, channel)] += static_cast<float>(sum);
  }
};

}  // namespace dusknet
