// Shapes, and views of activations. Views own nothing.
#pragma once

#include <cstdint>
#include <string>

#include "engine/core/portable.h"

namespace dusknet {

struct Cell {
  int n, c, y, x;
};

struct Size {
  int width = 0, height = 0;

  bool operator==(const Size&) const = default;
};

struct Shape {
  int n = 0, c = 0, h = 0, w = 0;

  DUSK_PORTABLE int pixels() const { return n * h * w; }
  DUSK_PORTABLE int per_sample() const { return c * h * w; }
  DUSK_PORTABLE size_t count() const { return static_cast<size_t>(n) * per_sample(); }
  DUSK_PORTABLE int pixel(int sample, int y, int x) const { return (sample * h + y) * w + x; }

  // The i-th cell with channels last, as in memory.
  DUSK_PORTABLE Cell cell(size_t index) const {
    const int i = static_cast<int>(index), at = i / c;
    return {at / (w * h), i % c, at / w % h, at % w};
  }
  // The i-th cell of a sample with channels first, as Darknet flattens; and the inverse.
  DUSK_PORTABLE Cell flat_cell(int sample, int i) const { return {sample, i / (h * w), i / w % h, i % w}; }
  DUSK_PORTABLE int flat_index(Cell at) const { return (at.c * h + at.y) * w + at.x; }

  bool operator==(const Shape&) const = default;
};

// Refuses empty shapes and those of 2^31 values or more, so that an int can number any tensor's cells.
Shape checked_shape(std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w);

// "WxHxC", the order in which Darknet's users read shapes.
std::string to_string(Shape shape);

// NHWC. `stride` floats separate two pixels, so a view may be some of the channels of a wider tensor.
struct View : Shape {
  float* data = nullptr;
  size_t stride = 0;

  DUSK_PORTABLE explicit operator bool() const { return data != nullptr; }
  DUSK_PORTABLE float* row(int pixel) const { return data + pixel * stride; }
  DUSK_PORTABLE float* row(int sample, int y, int x) const { return row(pixel(sample, y, x)); }
  DUSK_PORTABLE float& operator[](Cell at) const { return row(at.n, at.y, at.x)[at.c]; }
  DUSK_PORTABLE float& operator[](size_t i) const { return dense() ? data[i] : data[i / c * stride + i % c]; }
  DUSK_PORTABLE bool dense() const { return stride == static_cast<size_t>(c); }

  View channels(int first, int count) const { return {{n, count, h, w}, data + first, stride}; }
  // One sample's pixels from `first` on, as a map of that size.
  View cells(int sample, int first, Shape size) const {
    return {{1, c, size.h, size.w}, row(sample * h * w + first), stride};
  }
};

inline View dense_view(Shape shape, float* data) { return {shape, data, static_cast<size_t>(shape.c)}; }

// Where a kernel puts results. Gradients add, so that branches sum; only the first to arrive overwrites.
struct Sink : View {
  bool add = false;

  template <class Index>
  DUSK_PORTABLE void put(Index at, float value) const {
    float& cell = (*this)[at];
    cell = add ? cell + value : value;
  }
  Sink channels(int first, int count) const { return {View::channels(first, count), add}; }
};

// Any layout and number type, so that one pooling or padding kernel serves both layers and callers' arrays.
template <class T>
struct Volume : Shape {
  T* data = nullptr;
  size_t n_step = 0, c_step = 0, y_step = 0, x_step = 0;

  DUSK_PORTABLE T& operator[](Cell at) const {
    return data[at.n * n_step + at.c * c_step + at.y * y_step + at.x * x_step];
  }
};

template <class T>
Volume<T> channels_last(Shape shape, T* data, size_t stride) {
  return {shape, data, stride * shape.w * shape.h, 1, stride * shape.w, stride};
}

template <class T>
Volume<T> channels_first(Shape shape, T* data) {
  const size_t width = shape.w;
  return {shape, data, width * shape.h * shape.c, width * shape.h, width, 1};
}

template <class T = float>
Volume<T> volume(const View& view) {
  return channels_last<T>(view, view.data, view.stride);
}

}  // namespace dusknet
