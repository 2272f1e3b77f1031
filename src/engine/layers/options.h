// What each kind of layer computes at inference, as plain data. Code that is no layer's own reads it: fusion, export,
// and a checkpoint's identity.
#pragma once

#include <variant>

#include "engine/kernels/portable/attention.h"
#include "engine/kernels/portable/convolution.h"
#include "engine/kernels/portable/head.h"
#include "engine/kernels/portable/outline_loss.h"
#include "engine/layers/common/pool_window.h"

namespace dusknet {

struct ActivationOptions {
  Activation activation;
};

struct AttentionOptions {
  int heads = 1;
  int key_channels = 0;  // 0 for a third of a head's channels
  bool interleaved = false;
  float scale = 0;  // 0 for 1 / sqrt(key_channels)

  AttentionHeads heads_of(Shape input) const {
    const int each = input.c / heads, keys = key_channels > 0 ? key_channels : each / 3;
    return {.count = heads,
            .key_channels = keys,
            .value_channels = each - 2 * keys,
            .interleaved = interleaved,
            .scale = scale > 0 ? scale : 1 / std::sqrt(static_cast<float>(keys))};
  }
};

struct AveragePoolOptions {
  PoolWindow window;
  bool count_padding;
};

struct BatchNormOptions {};

struct BilinearOptions {
  int stride = 1;  // of the last input's size, which need not be the one that is enlarged
  bool align_corners = false;
};

struct CellsOptions {};

struct ConvolutionOptions {
  bool connected = false;  // its one window is the whole input, and the axes are not used
  int filters = 1, groups = 1;
  Axis y, x;
  bool normalized = false, fixed_statistics = false;
  Activation activation = Activation::linear;

  ConvolutionGeometry geometry(Shape input, WindowIndex index = {}) const {
    if (connected) return {{filters, 1, input.c, input.h, input.w}, {input.h, input.h}, {input.w, input.w}, index};
    return {{filters, groups, input.c / groups, y.size, x.size}, y, x, index};
  }
};

struct CropOptions {
  int height, width;
  bool adjust;  // map [0, 1] to [-1, 1]
};

// A user's own layer, of which nothing more is known.
struct CustomOptions {};

struct DeconvolutionOptions {
  int filters = 1, groups = 1;
  Axis window;
  int output_padding = 0;  // more rows at the bottom, and columns at the right
  bool normalized = false;
  Activation activation = Activation::linear;

  // Of the convolution that leads from the output back to the input.
  ConvolutionGeometry geometry(Shape input, WindowIndex index = {}) const {
    return {.filters = {.count = input.c,
                        .groups = groups,
                        .channels = filters / groups,
                        .height = window.size,
                        .width = window.size},
            .y = window,
            .x = window,
            .index = index};
  }
};

struct GateOptions {
  Activation activation;
};

// For layers that act only in training.
struct IdentityOptions {};

struct LayerNormOptions {
  float epsilon;
};

struct MaxPoolOptions {
  PoolWindow window;
};

struct PaddingOptions {
  PadAxis y, x;
  PadMode mode;
  float fill;
};

struct ReorgOptions {
  int stride;
  bool reverse;
  bool by_output;  // a true space-to-depth
};

struct RouteOptions {
  int groups, group;
};

struct ShortcutOptions {
  Activation activation;
  float alpha, beta;
};

struct SoftmaxOptions {
  int groups;
  float temperature;
  bool spatial;  // over each pixel's channels
};

struct TokensOptions {
  int side;  // of the map of positions
};

struct UpsampleOptions {
  int stride;   // negative to shrink
  float scale;  // on each block's average
};

using LayerOptions =
    std::variant<ActivationOptions, AttentionOptions, AveragePoolOptions, BatchNormOptions, BilinearOptions,
                 CellsOptions, ConvolutionOptions, CropOptions, CustomOptions, DeconvolutionOptions, GateOptions, Head,
                 IdentityOptions, LayerNormOptions, MaxPoolOptions, OutlineForm, PaddingOptions, ReorgOptions,
                 RouteOptions, ShortcutOptions, SoftmaxOptions, TokensOptions, UpsampleOptions>;

}  // namespace dusknet
