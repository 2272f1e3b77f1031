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
  Size photo_size = {};      // these two are as in RunRecord
  int sought_class = 1;
};

// What the user says of a file. The first three are as in Options.
struct ImportOptions {
  std::string normalization = {}, outputs = {};
  std::optional<float> crop = {};
  Size size = {};            // for sides that the file leaves free
  bool has_classes = false;  // the user has named them, or will train it on some
};

// `path` is for messages.
ImportedModel import_onnx(const OnnxFile& file, const std::string& path, const ImportOptions& options = {});

}  // namespace dusknet
