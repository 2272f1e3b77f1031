// A plain interpreter of the operators that move numbers or act on each alone. The importer uses it to work out an
// unsimplified graph's constants, to find which activation a few nodes make, and to try a detector's decoding.
#pragma once

#include "tools/onnx/model_file.h"

namespace dusknet {

// An input that is left out is null.
using OnnxInputs = std::vector<const OnnxArray*>;

// Whether each output value depends only on the input values at the same place.
bool is_pointwise(const std::string& op);
// Throws for any other operator than those that it knows, and for inputs that do not fit.
std::vector<OnnxArray> evaluate(const OnnxNode& node, const OnnxInputs& inputs, std::int64_t opset);

// Input number `index` as integers; or the attribute that stood for it in earlier opsets; or else nothing.
Integers integers_from(const OnnxNode& node, const OnnxInputs& inputs, size_t index, const std::string& attribute);
// An axis that may be counted from the end.
size_t axis_among(std::int64_t axis, size_t rank);
// The sides after a Reshape, Flatten, Squeeze or Unsqueeze.
Integers reshaped_sides(const OnnxNode& node, const Integers& sides, const OnnxInputs& inputs);

struct SliceRange {
  std::int64_t first, count, step;
};
// What a Slice keeps of each axis.
std::vector<SliceRange> slice_ranges(const OnnxNode& node, const Integers& sides, const OnnxInputs& inputs);
// The lengths of a Split's parts.
Integers split_lengths(const OnnxNode& node, std::int64_t length, const OnnxInputs& inputs);

}  // namespace dusknet
