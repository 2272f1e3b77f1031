// What several layers' translations share. ONNX's tensors are NCHW.
#pragma once

#include <array>

#include "engine/core/tensor.h"
#include "engine/core/window.h"
#include "engine/kernels/portable/activation.h"
#include "tools/onnx/graph.h"

namespace dusknet {

// A layer's inputs and parameters. Those that it lacks have no graph.
struct OnnxLayer {
  std::vector<OnnxValue> x;
  std::vector<Shape> shapes;
  Shape output;
  OnnxValue bias, gamma, mean, variance, filters;
};

inline Integers onnx_sides(Shape shape) { return {kAnyBatch, shape.c, shape.h, shape.w}; }

OnnxValue activated(const OnnxValue& x, Activation activation);
OnnxValue batch_normalized(const OnnxValue& x, const OnnxLayer& layer);
// Each cell repeated in a square.
OnnxValue enlarged(const OnnxValue& x, int times);

enum class Pool { maximum, average, average_with_padding };
// `windows` are along channels, rows and columns.
OnnxValue pooled(OnnxValue x, Shape input, const std::array<Axis, 3>& windows, Pool kind);

}  // namespace dusknet
