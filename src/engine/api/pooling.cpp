// Callers' arrays are laid out as [plane][c][y][x] and go through the layers' own tables and portable kernels.

#include "dusknet/pooling.h"

#include "engine/core/error.h"
#include "engine/kernels/portable/pooling.h"

namespace dusknet {
namespace {

constexpr const char* kAxisNames[] = {"depth", "height", "width"};

// Both sides of an operation, as three axes under a count of planes.
struct Mapping {
  Shape in, out;
  std::vector<int> out_shape;
  std::vector<AxisTable> tables;

  // make_table(axis, its length, its name) is called for the trailing `rank` axes.
  template <class MakeTable>
  Mapping(const std::vector<int>& shape, size_t rank, const MakeTable& make_table) : out_shape(shape) {
    if (rank < 1 || rank > 3 || rank > shape.size())
      fail(ErrorKind::argument, {}, "an operation covers 1 to 3 of an array's axes, not {} of {}", rank, shape.size());
    int planes = 1;
    for (size_t i = 0; i < shape.size() - rank; ++i) planes = checked_shape(planes, shape[i], 1, 1).c * planes;
    std::array<int, 3> sides{1, 1, 1};
    std::copy_backward(shape.end() - static_cast<ptrdiff_t>(rank), shape.end(), sides.end());
    in = checked_shape(planes, sides[0], sides[1], sides[2]);
    for (size_t i = 0; i < 3; ++i) {
      tables.push_back(i + rank < 3 ? AxisTable::identity(1) : make_table(i + rank - 3, sides[i], kAxisNames[i]));
      if (i + rank >= 3) out_shape[shape.size() + i - 3] = tables[i].outputs();
    }
    out = checked_shape(planes, tables[0].outputs(), tables[1].outputs(), tables[2].outputs());
  }

  WindowIndex index() const { return {tables[0].index(), tables[1].index(), tables[2].index()}; }
};

Mapping mapping(const std::vector<int>& shape, const Pooling& pooling) {
  return {shape, pooling.axes.size(), [&](size_t axis, int length, const char* name) {
            return AxisTable::window(pool_axis(pooling.axes[axis], pooling.ceil_mode, length, name), length,
                                     pooling.count_include_pad);
          }};
}

Mapping mapping(const std::vector<int>& shape, const Padding& padding) {
  return {shape, padding.axes.size(), [&](size_t axis, int length, const char* name) {
            padded_length(padding.axes[axis], padding.mode, length, name);
            return AxisTable::padding(padding.axes[axis], padding.mode, length);
          }};
}

template <class T>
Volume<T> checked(std::span<T> values, Shape shape, const char* name) {
  if (values.size() != shape.count())
    fail(ErrorKind::argument, {}, "{} has {} values, but its shape needs {}", name, values.size(), shape.count());
  return channels_first(shape, values.data());
}

template <class Body>
void run(const Body& kernel) {
  for (size_t i = 0; i < kernel.count(); ++i) kernel(i);
}

template <class T>
void max_forward(std::span<const T> x, const Mapping& map, std::span<T> y, std::span<std::int32_t> winners) {
  run(MaxPool<T>{map.index(), checked(x, map.in, "x"), checked(y, map.out, "y"),
                 winners.empty() ? Volume<int>() : checked(winners, map.out, "winners")});
}

template <class T>
void max_backward(std::span<const T> dy, std::span<const std::int32_t> winners, const Mapping& map, std::span<T> dx) {
  for (const std::int32_t winner : winners) {
    if (winner < 0 || winner >= map.in.per_sample())
      fail(ErrorKind::argument, {}, "winner {} is outside a plane of {} cells", winner, map.in.per_sample());
  }
  run(MaxPoolBackward<T>{map.index(), checked(dy, map.out, "dy"), checked(winners, map.out, "winners"),
                         checked(dx, map.in, "dx"), true});
}

template <class T>
void window_average(std::span<const T> x, const Mapping& map, std::span<T> y, double fill = 0) {
  run(WindowAverage<T>{map.index(), checked(x, map.in, "x"), checked(y, map.out, "y"), 1, static_cast<T>(fill)});
}

template <class T>
void window_average_backward(std::span<const T> dy, const Mapping& map, std::span<T> dx) {
  run(WindowAverageBackward<T>{map.index(), checked(dy, map.out, "dy"), checked(dx, map.in, "dx"), true});
}

template <class T>
void plane_backward(std::span<const T> dy, int plane, Mapping map, std::span<T> dx) {
  checked(dx, map.in, "dx");
  if (plane < 0 || plane >= map.in.n)
    fail(ErrorKind::argument, {}, "there is no plane {}; they are numbered 0 to {}", plane, map.in.n - 1);
  map.in.n = map.out.n = 1;
  window_average_backward(dy, map, dx.subspan(plane * map.in.count(), map.in.count()));
}

using Sides = std::vector<int>;

}  // namespace

Sides pooled_shape(const Sides& shape, const Pooling& pooling) { return mapping(shape, pooling).out_shape; }
Sides padded_shape(const Sides& shape, const Padding& padding) { return mapping(shape, padding).out_shape; }

// The public functions are overloads and not templates, so that vectors and arrays convert to their spans.
#define DUSKNET_POOLING_FUNCTIONS(T)                                                                               \
  void max_pool(std::span<const T> x, const Sides& shape, const Pooling& pooling, std::span<T> y,                  \
                std::span<std::int32_t> winners) {                                                                 \
    max_forward(x, mapping(shape, pooling), y, winners);                                                           \
  }                                                                                                                \
  void max_pool_backward(std::span<const T> dy, std::span<const std::int32_t> winners, const Sides& shape,         \
                         const Pooling& pooling, std::span<T> dx) {                                                \
    max_backward(dy, winners, mapping(shape, pooling), dx);                                                        \
  }                                                                                                                \
  void average_pool(std::span<const T> x, const Sides& shape, const Pooling& pooling, std::span<T> y) {            \
    window_average(x, mapping(shape, pooling), y);                                                                 \
  }                                                                                                                \
  void average_pool_backward(std::span<const T> dy, const Sides& shape, const Pooling& pooling, std::span<T> dx) { \
    window_average_backward(dy, mapping(shape, pooling), dx);                                                      \
  }                                                                                                                \
  void pad(std::span<const T> x, const Sides& shape, const Padding& padding, std::span<T> y) {                     \
    window_average(x, mapping(shape, padding), y, padding.value);                                                  \
  }                                                                                                                \
  void pad_backward(std::span<const T> dy, const Sides& shape, const Padding& padding, std::span<T> dx) {          \
    window_average_backward(dy, mapping(shape, padding), dx);                                                      \
  }                                                                                                                \
  void pad_backward_plane(std::span<const T> dy, int plane, const Sides& shape, const Padding& padding,            \
                          std::span<T> dx) {                                                                       \
    plane_backward(dy, plane, mapping(shape, padding), dx);                                                        \
  }

DUSKNET_POOLING_FUNCTIONS(float)
DUSKNET_POOLING_FUNCTIONS(double)

}  // namespace dusknet
