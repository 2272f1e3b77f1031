// Checkpoints store these words and are matched by them, so what they say of an existing layer never changes.

#include <array>

#include "engine/layers/layer.h"

namespace dusknet {
namespace {

std::string describe(Activation activation) { return std::string(activation_name(activation)); }

std::string describe(const PoolWindow& window) {
  const auto& [c, y, x, ceil_mode] = window;
  if (x.size == 0 && y.size == 0 && c.size == 1) return "global";
  const auto length = [](int size) { return size == 0 ? "all" : std::to_string(size); };
  return formatted("{}x{}/{}{}{}", length(x.size), length(y.size), x.stride,
                   y.stride != x.stride ? formatted("x{}", y.stride) : "",
                   c.size != 1 || c.stride != 1 ? formatted(" channels {}/{}", length(c.size), c.stride) : "");
}

std::string describe(const ConvolutionOptions& options) {
  const Axis &y = options.y, &x = options.x;
  const std::string window =
      formatted("{}x{}/{}{}{}{} ", x.size, y.size, x.stride, y.stride != x.stride ? formatted("x{}", y.stride) : "",
                y.dilation > 1 ? formatted(" dilation {}", y.dilation) : "",
                options.groups > 1 ? formatted(" groups {}", options.groups) : "");
  return formatted("{} {}{}{}", options.filters, options.connected ? "" : window, options.normalized ? "bn " : "",
                   describe(options.activation));
}

std::string describe(const PaddingOptions& options) {
  return std::array{"constant", "replicate", "reflect", "circular"}[static_cast<size_t>(options.mode)];
}

std::string describe(const ActivationOptions& options) { return describe(options.activation); }
std::string describe(const AttentionOptions& options) {
  return formatted("{} heads{}{}", options.heads,
                   options.key_channels > 0 ? formatted(", keys of {}", options.key_channels) : "",
                   options.interleaved ? ", interleaved" : "");
}
std::string describe(const BilinearOptions& options) {
  return options.stride > 1 ? formatted("x{} bilinear", options.stride) : "bilinear";
}
std::string describe(const DeconvolutionOptions& options) {
  return describe(ConvolutionOptions{.filters = options.filters,
                                     .groups = options.groups,
                                     .y = options.window,
                                     .x = options.window,
                                     .normalized = options.normalized,
                                     .activation = options.activation});
}
std::string describe(const LayerNormOptions& /*options*/) { return ""; }
std::string describe(const TokensOptions& options) { return formatted("{0}x{0} positions", options.side); }
std::string describe(const AveragePoolOptions& options) { return describe(options.window); }
std::string describe(const BatchNormOptions& /*options*/) { return ""; }
std::string describe(const CellsOptions& /*options*/) { return ""; }
std::string describe(const CropOptions& /*options*/) { return ""; }
std::string describe(const CustomOptions& /*options*/) { return ""; }
std::string describe(const GateOptions& options) { return describe(options.activation); }
std::string describe(const Head& head) {
  return formatted("{} classes, {} anchors", head.classes, head.slots_per_cell);
}
std::string describe(const IdentityOptions& /*options*/) { return ""; }
std::string describe(const MaxPoolOptions& options) { return describe(options.window); }
std::string describe(const OutlineForm& /*options*/) { return ""; }
std::string describe(const ReorgOptions& options) {
  return formatted("{}{}", options.reverse ? 'x' : '/', options.stride);
}
std::string describe(const RouteOptions& options) {
  return options.groups > 1 ? formatted("part {} of {}", options.group + 1, options.groups) : "";
}
std::string describe(const ShortcutOptions& options) { return describe(options.activation); }
std::string describe(const SoftmaxOptions& options) {
  if (options.spatial) return "spatial";
  return options.groups > 1 ? formatted("groups {}", options.groups) : "";
}
std::string describe(const UpsampleOptions& options) {
  return formatted("{}{}", options.stride > 0 ? 'x' : '/', std::abs(options.stride));
}

}  // namespace

std::string Layer::description() const {
  return std::visit([](const auto& own) { return describe(own); }, options());
}

}  // namespace dusknet
