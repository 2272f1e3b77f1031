// A head's decoding as ONNX. It mirrors kernels/portable/head.h.
#pragma once

#include "engine/layers/common/head.h"
#include "tools/onnx/operators.h"

namespace dusknet {

// The layer's own output, for a later layer that reads it.
OnnxValue head_output(const Head& head, const OnnxValue& x, Shape grid);

struct DecodedHead {
  OnnxValue boxes, scores;  // [batch][slot][x, y, width, height] and [batch][slot][class]
};
DecodedHead decode_head(const HeadLayer& layer, const OnnxValue& x, Shape network_input, Shape grid);

}  // namespace dusknet
