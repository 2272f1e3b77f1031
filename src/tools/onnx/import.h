// An ONNX file as a cfg, its parameters and its names. docs/onnx.md says which files.
#pragma once

#include <optional>

#include "tools/onnx/model_file.h"
#include "tools/onnx/rewrite.h"

namespace dusknet {

struct ImportedModel {
  NetworkSpec spec;  // with its tensors
  std::vector<std::string> names = {};
  std::optional<float> threshold = {};
  std::string assumed = {};  // what the file does not say, for the user to hear
};

// `normalization` is one of kNormalizations, or empty for the family's own. `path` is for messages.
ImportedModel import_onnx(const OnnxFile& file, const std::string& path, const std::string& normalization = "");

}  // namespace dusknet
