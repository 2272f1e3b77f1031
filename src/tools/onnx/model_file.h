// An ONNX file, as plain structs. Only what an importer of convolutional networks needs is kept.
#pragma once

#include <map>

#include "tools/onnx/graph.h"

namespace dusknet {

// Every type of number is held as a float, which is exact for the sizes and indices of any network that we can run.
struct OnnxArray {
  Integers sides;
  std::vector<float> values;
  bool whole = false;  // of an integer type

  // Without values. Refuses a negative side, and more than 2^28 values.
  static size_t count(const Integers& sides);
  // A slice's "to the end" stays very large.
  Integers integers() const;
};

struct OnnxNode {
  std::string op, name;
  std::vector<std::string> inputs, outputs;  // an input that is left out is empty
  std::map<std::string, OnnxArray> numbers;  // attributes
  std::map<std::string, std::string> words;

  float real(const std::string& attribute, float absent) const;
  std::int64_t integer(const std::string& attribute, std::int64_t absent) const;
  Integers integers(const std::string& attribute, const Integers& absent = {}) const;
  std::string word(const std::string& attribute, const std::string& absent) const;
};

struct OnnxFile {
  std::string producer;
  std::int64_t opset = 0;
  std::map<std::string, std::string> metadata;
  std::string graph_checksum;  // as OnnxGraph::save() records it
  std::vector<OnnxNode> nodes;
  std::map<std::string, OnnxArray> constants;  // initializers, and Constant nodes' outputs
  std::map<std::string, Integers> inputs;      // a free side is 0
  std::vector<std::string> outputs;
};

// Large weights may lie in files beside `path`.
OnnxFile parse_onnx(std::string_view bytes, const std::string& path);

}  // namespace dusknet
