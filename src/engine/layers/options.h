// What each kind of layer computes at inference, as plain data. Code that is no layer's own reads it: fusion, export,
// and a checkpoint's identity.
#pragma once

#include <variant>

#include "engine/kernels/portable/convolution.h"
#include "engine/kernels/portable/head.h"
#include "engine/layers/common/pool_window.h"

namespace dusknet {

struct ActivationOptions {
  Activation activation;
};

struct AveragePoolOptions {
  PoolWindow window;
  bool count_padding;
};

struct BatchNormOptions {};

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

struct GateOptions {
  Activation activation;
};

// For layers that act only in training.
struct IdentityOptions {};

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

struct UpsampleOptions {
  int stride;   // negative to shrink
  float scale;  // on each block's average
};

using LayerOptions =
    std::variant<ActivationOptions, AveragePoolOptions, BatchNormOptions, ConvolutionOptions, CropOptions,
                 CustomOptions, GateOptions, Head, IdentityOptions, MaxPoolOptions, PaddingOptions, ReorgOptions,
                 RouteOptions, ShortcutOptions, SoftmaxOptions, UpsampleOptions>;

}  // namespace dusknet
