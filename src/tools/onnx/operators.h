// What several layers' translations share. ONNX's tensors are NCHW.
#pragma once

#include <array>

#include "engine/core/tensor.h"
#include "engine/core/window.h"
#include "engine/kernels/portable/activation.h"
#include "engine/layers/common/head.h"
#include "engine/layers/options.h"
#include "tools/onnx/graph.h"

namespace dusknet {

// A layer's inputs and parameters. Those that it lacks have no graph.
struct OnnxLayer {
  std::vector<OnnxValue> x;
  std::vector<Shape> shapes;
  Shape output;
  OnnxValue bias, gamma, mean, variance, filters;
  std::vector<OnnxValue> custom = {};
};

inline Integers onnx_sides(Shape shape) { return {kAnyBatch, shape.c, shape.h, shape.w}; }

OnnxValue activated(const OnnxValue& x, Activation activation);
OnnxValue batch_normalized(const OnnxValue& x, const OnnxLayer& layer);
// Each cell repeated in a square.
OnnxValue enlarged(const OnnxValue& x, int times);

OnnxValue resampled(const OnnxValue& x, Shape from, Size to, Resampling kind);

enum class Pool { maximum, average, average_with_padding };
// `windows` are along channels, rows and columns.
OnnxValue pooled(OnnxValue x, Shape input, const std::array<Axis, 3>& windows, Pool kind);

// A head's decoding as ONNX. It mirrors kernels/portable/head.h.

// The layer's own output, for a later layer that reads it.
OnnxValue head_output(const Head& head, const OnnxValue& x, Shape grid);

struct DecodedHead {
  OnnxValue boxes, scores;  // [batch][slot][x, y, width, height] and [batch][slot][class]
};
DecodedHead decode_head(const HeadLayer& layer, const OnnxValue& x, Shape network_input, Shape grid);

// One picture's objects, best first, as suppress() leaves them. It knows only plain NMS.
struct SelectedObjects {
  OnnxValue rows;   // [object][left, top, right, bottom, score, class], in the input's pixels
  OnnxValue slots;  // [object], as integers
};
SelectedObjects select_objects(const DecodedHead& all, const HeadLayer& head, float threshold, Shape input);

// What a layer computes at inference, in ONNX's operators.
OnnxValue translate_layer(const LayerOptions& options, const OnnxLayer& layer);

}  // namespace dusknet
