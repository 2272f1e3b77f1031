// Builds an ONNX file (opset 13) of float32 tensors, as expressions.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace dusknet {

using Integers = std::vector<std::int64_t>;
constexpr std::int64_t kAnyBatch = -1;  // as a side, in an input, an output or a reshape
constexpr std::int64_t kAnyCount = -2;  // as a side of an output

constexpr std::size_t kMaxOnnxBytes = 2'100'000'000;  // protobuf's limit is 2^31

struct Attribute {
  const char* name;
  std::variant<int, float, const char*, Integers> value;
};

// A checksum of a GraphProto's bytes, by which the importer knows that nothing has edited an export of ours.
std::string graph_checksum(std::string_view graph);

class OnnxGraph;

// A tensor of a graph. Every operation on it adds a node.
struct OnnxValue {
  OnnxGraph* graph = nullptr;
  std::string name;

  OnnxValue then(const char* op, const std::vector<OnnxValue>& more = {},
                 const std::vector<Attribute>& attributes = {}) const;
  OnnxValue reshaped(const Integers& sides) const;
  OnnxValue transposed(const Integers& order) const { return then("Transpose", {}, {{"perm", order}}); }
  OnnxValue sliced(int axis, std::int64_t begin, std::int64_t end, int step = 1) const;
  // The amounts before each axis, then those after. Negative ones crop.
  OnnxValue padded(const Integers& amounts, float fill = 0) const;
  OnnxValue clipped(float low, float high) const;
};

OnnxValue joined(const std::vector<OnnxValue>& parts, int axis);
inline OnnxValue operator+(const OnnxValue& a, const OnnxValue& b) { return a.then("Add", {b}); }
inline OnnxValue operator-(const OnnxValue& a, const OnnxValue& b) { return a.then("Sub", {b}); }
inline OnnxValue operator*(const OnnxValue& a, const OnnxValue& b) { return a.then("Mul", {b}); }
OnnxValue operator+(const OnnxValue& a, float b);
OnnxValue operator*(const OnnxValue& a, float b);

class OnnxGraph {
 public:
  // `batch` stands wherever a side is kAnyBatch.
  explicit OnnxGraph(std::int64_t batch) : batch_(batch) {}

  Integers with_batch(Integers sides) const;
  OnnxValue input(const std::string& name, const Integers& sides);
  // Of uint8, as floats.
  OnnxValue bytes_input(const std::string& name, const Integers& sides);
  void output(const OnnxValue& tensor, const std::string& name, const Integers& sides);
  OnnxValue constant(const Integers& sides, std::span<const float> values, const std::string& name = "");
  OnnxValue scalar(float value) { return constant({}, {&value, 1}); }
  OnnxValue integers(const Integers& values);
  OnnxValue node(const char* op, const std::vector<OnnxValue>& inputs, const std::vector<Attribute>& attributes,
                 std::string name = "");
  OnnxValue second_output(const char* op, const std::vector<OnnxValue>& inputs);

  // With `metadata`, and with graph_checksum() among it.
  void save(const std::string& path, std::map<std::string, std::string> metadata) const;

  std::string prefix;  // of the names of the next tensors

 private:
  std::string next_name() { return prefix + std::to_string(names_++); }
  OnnxValue tensor(const Integers& sides, int type, std::span<const std::byte> bytes, const std::string& name = "");

  std::int64_t batch_;
  std::string fields_;  // of the GraphProto, which may come in any order
  int names_ = 0;
};

}  // namespace dusknet
