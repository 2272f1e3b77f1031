// Convolution as cuBLAS's matrix products, one for each group. In its column-major terms a pixel is a column:
//   y = W X        dX = Wt dy        dW = dy Xt        W is filters x depth, and X is depth x pixels
// X is the input itself for a 1x1 window, and is otherwise gathered through the index.

#include "engine/kernels/cuda/tuned.h"

namespace dusknet::cuda {
namespace {

// From dW to panels.
struct AddToPanels {
  FilterShape shape;
  const float* matrix;
  float* panels;

  size_t count() const { return shape.values(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    panels[shape.index(static_cast<int>(i) % shape.count, 0, static_cast<int>(i) / shape.count)] += matrix[i];
  }
};

// The windows of some consecutive output pixels, as [pixel][group][tap][channel].
struct Windows {
  ConvolutionGeometry geometry;
  Shape output;
  int first, pixels;
  float* values;

  DUSK_PORTABLE int width() const { return geometry.filters.groups * geometry.filters.depth(); }
  Matrix<float> matrix() const {
    return {values, static_cast<size_t>(width()), static_cast<size_t>(geometry.filters.depth())};
  }
};

struct Im2col {
  Windows windows;
  View x;

  size_t count() const { return static_cast<size_t>(windows.pixels) * windows.width(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const FilterShape& filters = windows.geometry.filters;
    const Shape& output = windows.output;
    const int pixel = windows.first + static_cast<int>(i) / windows.width(), k = static_cast<int>(i) % windows.width();
    const int tap = k / filters.channels % filters.taps();
    const int row = windows.geometry.index.y.source(pixel / output.w % output.h, tap / filters.width);
    const int column = windows.geometry.index.x.source(pixel % output.w, tap % filters.width);
    const int channel = k / filters.depth() * filters.channels + k % filters.channels;
    windows.values[i] = (row | column) < 0 ? 0 : x.row(pixel / (output.w * output.h), row, column)[channel];
  }
};

// The same for one group. A thread takes one Unit of channels through all the taps, so its divisions serve them all.
template <class Unit>
struct Im2colByWindow {
  Windows windows;
  View x;

  DUSK_PORTABLE int units() const { return x.c / (std::is_same_v<Unit, Quad> ? 4 : 1); }
  size_t count() const { return static_cast<size_t>(windows.pixels) * units(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const WindowIndex& index = windows.geometry.index;
    const int own = static_cast<int>(i) / units(), unit = static_cast<int>(i) % units(), pixel = windows.first + own;
    const int line = pixel / windows.output.w, across = pixel % windows.output.w, n = line / windows.output.h,
              down = line % windows.output.h;
    Unit* to = reinterpret_cast<Unit*>(windows.values + static_cast<size_t>(own) * windows.width()) + unit;
    for (int a = 0; a < index.y.taps; ++a) {
      for (int b = 0; b < index.x.taps; ++b, to += units()) {
        const int row = index.y.source(down, a), column = index.x.source(across, b);
        *to = (row | column) < 0 ? Unit{} : reinterpret_cast<const Unit*>(x.row(n, row, column))[unit];
      }
    }
  }
};

// Each cell of the images that the windows lie in collects its gradient from those that read it.
struct Col2im {
  Windows windows;
  Sink dx;

  size_t count() const {
    return static_cast<size_t>(divide_up(windows.pixels, windows.output.h * windows.output.w)) * dx.per_sample();
  }
  DUSK_PORTABLE void operator()(size_t i) const {
    const FilterShape& filters = windows.geometry.filters;
    Cell at = dx.cell(i);
    at.n += windows.first / (windows.output.h * windows.output.w);
    const float* own = windows.values + (at.c / filters.channels * filters.depth() + at.c % filters.channels);
    float sum = 0;
    for_taps_reading(windows.geometry.index, at, [&](int tap, int y, int x) {
      const int pixel = windows.output.pixel(at.n, y, x) - windows.first;
      if (pixel >= 0 && pixel < windows.pixels) sum += own[pixel * windows.width() + tap * filters.channels];
    });
    dx.put(at, sum);
  }
};

struct ApplyEpilogue {
  View y, residual;
  Epilogue epilogue;

  size_t count() const { return y.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int pixel = static_cast<int>(i) / y.c, c = static_cast<int>(i) % y.c;
    y.row(pixel)[c] = epilogue(y.row(pixel)[c], c) + (residual ? residual.row(pixel)[c] : 0);
  }
};

struct ApplyEpilogueByQuad : ApplyEpilogue {
  size_t count() const { return y.count() / 4; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int pixel = static_cast<int>(i) / (y.c / 4), quad = static_cast<int>(i) % (y.c / 4);
    Quad& place = reinterpret_cast<Quad*>(y.row(pixel))[quad];
    Quad sums = place;
    const Quad added = residual ? reinterpret_cast<const Quad*>(residual.row(pixel))[quad] : Quad{};
    for (int c = 0; c < 4; ++c) sums.values[c] = epilogue(sums.values[c], 4 * quad + c) + added.values[c];
    place = sums;
  }
};

Matrix<float> columns(const View& view, int groups, int first_pixel = 0) {
  return {view.row(first_pixel), view.stride, static_cast<size_t>(view.c / groups)};
}

bool is_in_quads(const View& view) { return !view || (view.c % 4 == 0 && is_aligned(columns(view, 1))); }

Matrix<const float> operand(const Matrix<float>& matrix, bool transposed = false) {
  return {matrix.data, matrix.leading, matrix.step, transposed};
}

Matrix<float> filter_matrix(const FilterShape& shape, Device& device) {
  return {device.workspace(Workspace::filters, shape.values()), static_cast<size_t>(shape.count),
          static_cast<size_t>(shape.per_group())};
}

Matrix<float> unpacked(const FilterShape& shape, const float* weights, float* kept, Device& device) {
  if (kept != nullptr) return {kept, static_cast<size_t>(shape.count), static_cast<size_t>(shape.per_group())};
  const Matrix<float> matrix = filter_matrix(shape, device);
  device.launch(UnpackFilters{shape, weights, nullptr, matrix.data});
  return matrix;
}

// Calls body(windows) with as many whole images as the workspace holds, or else with parts of one.
template <class Body>
void for_windows(const ConvolutionGeometry& geometry, Shape output, Device& device, const Body& body) {
  Windows windows{geometry, output, 0, 0, nullptr};
  const int image = output.h * output.w;
  const int most = static_cast<int>(clamped<size_t>(device.window_floats() / windows.width(), 1, output.pixels()));
  windows.values = device.workspace(Workspace::windows, static_cast<size_t>(most) * windows.width());
  for (; windows.first < output.pixels(); windows.first += windows.pixels) {
    windows.pixels = most >= image ? std::min(most / image * image, output.pixels() - windows.first)
                                   : std::min(most, image - windows.first % image);
    body(windows);
  }
}

// Calls body(X, its first pixel, its pixels) until all of the output is covered.
template <class Body>
void for_inputs(const ConvolutionGeometry& geometry, const View& x, Shape output, Device& device, const Body& body) {
  if (geometry.pointwise()) return body(columns(x, geometry.filters.groups), 0, x.pixels());
  for_windows(geometry, output, device, [&](const Windows& windows) {
    // A window as large as the image, as [connected] has, would leave too few threads.
    if (device.plain() || geometry.filters.groups > 1 || output.h * output.w == 1) {
      device.launch(Im2col{windows, x});
    } else {
      is_in_quads(x) ? device.launch(Im2colByWindow<Quad>{windows, x})
                     : device.launch(Im2colByWindow<float>{windows, x});
    }
    body(windows.matrix(), windows.first, windows.pixels);
  });
}

}  // namespace

void run_tuned(const Convolve& kernel, Device& device, float* matrix) {
  const FilterShape& shape = kernel.geometry.filters;
  if (shape.depthwise()) return depthwise(kernel, device);
  const Matrix<const float> filters = operand(unpacked(shape, kernel.weights, matrix, device));
  Epilogue epilogue = kernel.epilogue;
  if (matrix != nullptr) epilogue.scale = nullptr;
  const bool linear = epilogue.activation == Activation::linear, relu = epilogue.activation == Activation::relu;
  const bool fusable =
      matrix != nullptr && shape.groups == 1 && epilogue.shift != nullptr && (linear || (relu && !kernel.residual));
  for_inputs(kernel.geometry, kernel.x, kernel.y, device, [&](const Matrix<float>& inputs, int first, int pixels) {
    const auto own = [&](const View& view) {
      return view ? View{{1, view.c, 1, pixels}, view.row(first), view.stride} : view;
    };
    const View y = own(kernel.y), residual = own(kernel.residual);
    if (fusable && device.multiply_fused(shape.count, pixels, shape.depth(), filters, operand(inputs), columns(y, 1),
                                         {epilogue.shift, relu, residual ? columns(residual, 1) : Matrix<float>{}}))
      return;
    device.multiply(shape.per_group(), pixels, shape.depth(), filters, operand(inputs), columns(y, shape.groups), false,
                    shape.groups);
    if (epilogue.shift == nullptr && linear && !residual) return;
    const ApplyEpilogue apply{y, residual, epilogue};
    !device.plain() && is_in_quads(y) && is_in_quads(residual) ? device.launch(ApplyEpilogueByQuad{apply})
                                                               : device.launch(apply);
  });
}

void run_tuned(const ConvolveBackward& kernel, Device& device, float* matrix) {
  const FilterShape& shape = kernel.geometry.filters;
  if (shape.depthwise()) return depthwise(kernel, device);
  const Matrix<const float> filters = operand(unpacked(shape, kernel.weights, matrix, device), true);
  const auto multiply = [&](int first, int pixels, const Matrix<float>& to, bool add) {
    device.multiply(shape.depth(), pixels, shape.per_group(), filters, operand(columns(kernel.dy, shape.groups, first)),
                    to, add, shape.groups);
  };
  if (kernel.geometry.pointwise())
    return multiply(0, kernel.dx.pixels(), columns(kernel.dx, shape.groups), kernel.dx.add);
  for_windows(kernel.geometry, kernel.dy, device, [&](const Windows& windows) {
    multiply(windows.first, windows.pixels, windows.matrix(), false);
    Sink dx = kernel.dx;
    dx.add |= windows.first % (kernel.dy.h * kernel.dy.w) != 0;
    device.launch(Col2im{windows, dx});
  });
}

void run_tuned(const FilterGradient& kernel, Device& device) {
  const FilterShape& shape = kernel.geometry.filters;
  if (shape.depthwise()) return depthwise(kernel, device);
  const Matrix<float> sums = filter_matrix(shape, device);
  for_inputs(kernel.geometry, kernel.x, kernel.dy, device, [&](const Matrix<float>& inputs, int first, int pixels) {
    device.multiply(shape.per_group(), shape.depth(), pixels, operand(columns(kernel.dy, shape.groups, first)),
                    operand(inputs, true), sums, first > 0, shape.groups);
  });
  device.launch(AddToPanels{shape, sums.data, kernel.d_weights});
}

}  // namespace dusknet::cuda
