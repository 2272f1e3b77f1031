// Pooling and padding on the caller's own arrays, with no network.
//
// Arrays are contiguous and row-major. An operation covers the last one, two or three axes; any axes before those are
// folded into independent planes. `shape` is always the shape of the forward pass's input. Backward functions add to
// `dx`: clear it first to overwrite. Inputs and outputs must not overlap. Wrong sizes throw dusknet::Error.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dusknet/error.h"

namespace dusknet {

struct PoolAxis {
  int size = 1;  ///< 0 means the whole axis.
  int stride = 1;
  int before = 0;  ///< Padding, which is never read.
  int after = 0;   ///< Likewise; a negative amount leaves the last cells out.
};

struct Pooling {
  std::vector<PoolAxis> axes;      ///< One to three, outermost first.
  bool ceil_mode = false;          ///< Round the output's length up, unless the last window would start past the input.
  bool count_include_pad = false;  ///< Averages divide by padded cells too.
};

DUSKNET_API std::vector<int> pooled_shape(const std::vector<int>& shape, const Pooling& pooling);

/// The first maximum wins and NaN propagates. `winners` is empty or as long as `y`, and receives each winner's
/// row-major position within its plane.
DUSKNET_API void max_pool(std::span<const float> x, const std::vector<int>& shape, const Pooling& pooling,
                          std::span<float> y, std::span<std::int32_t> winners = {});
DUSKNET_API void max_pool(std::span<const double> x, const std::vector<int>& shape, const Pooling& pooling,
                          std::span<double> y, std::span<std::int32_t> winners = {});
DUSKNET_API void max_pool_backward(std::span<const float> dy, std::span<const std::int32_t> winners,
                                   const std::vector<int>& shape, const Pooling& pooling, std::span<float> dx);
DUSKNET_API void max_pool_backward(std::span<const double> dy, std::span<const std::int32_t> winners,
                                   const std::vector<int>& shape, const Pooling& pooling, std::span<double> dx);

DUSKNET_API void average_pool(std::span<const float> x, const std::vector<int>& shape, const Pooling& pooling,
                              std::span<float> y);
DUSKNET_API void average_pool(std::span<const double> x, const std::vector<int>& shape, const Pooling& pooling,
                              std::span<double> y);
DUSKNET_API void average_pool_backward(std::span<const float> dy, const std::vector<int>& shape, const Pooling& pooling,
                                       std::span<float> dx);
DUSKNET_API void average_pool_backward(std::span<const double> dy, const std::vector<int>& shape,
                                       const Pooling& pooling, std::span<double> dx);

/// How [1 2 3] is continued by two cells before it.
enum class PadMode {
  constant,   ///< [v v 1 2 3]
  replicate,  ///< [1 1 1 2 3]
  reflect,    ///< [3 2 1 2 3]; each side must be shorter than the axis.
  circular,   ///< [2 3 1 2 3]; no side may be longer than the axis.
};

/// Negative amounts crop.
struct PadAxis {
  int before = 0;
  int after = 0;
};

struct Padding {
  std::vector<PadAxis> axes;  ///< One to three, outermost first.
  PadMode mode = PadMode::constant;
  double value = 0;  ///< The fill of PadMode::constant.
};

DUSKNET_API std::vector<int> padded_shape(const std::vector<int>& shape, const Padding& padding);

DUSKNET_API void pad(std::span<const float> x, const std::vector<int>& shape, const Padding& padding,
                     std::span<float> y);
DUSKNET_API void pad(std::span<const double> x, const std::vector<int>& shape, const Padding& padding,
                     std::span<double> y);
DUSKNET_API void pad_backward(std::span<const float> dy, const std::vector<int>& shape, const Padding& padding,
                              std::span<float> dx);
DUSKNET_API void pad_backward(std::span<const double> dy, const std::vector<int>& shape, const Padding& padding,
                              std::span<double> dx);

/// `dy` is the gradient of one padded plane. It is added to plane number `plane` of the whole array `dx`.
DUSKNET_API void pad_backward_plane(std::span<const float> dy, int plane, const std::vector<int>& shape,
                                    const Padding& padding, std::span<float> dx);
DUSKNET_API void pad_backward_plane(std::span<const double> dy, int plane, const std::vector<int>& shape,
                                    const Padding& padding, std::span<double> dx);

}  // namespace dusknet
