// A network as an ONNX file. docs/onnx.md describes its inputs and outputs.
#pragma once

#include "engine/network/parameters.h"

namespace dusknet {

struct ExportOptions {
  bool raw = false;  // end at the heads' inputs
  bool nms = false;  // take one picture's bytes, and end at its objects
  int batch = 0;     // 0 leaves it free
  std::vector<std::string> names = {};
  float threshold = 0.25F;
  Size photo_size = {};  // these two are as in RunRecord
  int sought_class = 1;
};

// Refuses a network that is past the format's limit, before any weights are read.
void check_exportable(const Blueprint& blueprint);
void export_onnx(const Parameters& parameters, Shape input, const ExportOptions& options, const std::string& path);

}  // namespace dusknet
