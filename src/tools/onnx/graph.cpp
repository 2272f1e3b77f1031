// The numbers are those of the fields in onnx.proto.

#include "tools/onnx/graph.h"

#include <zlib.h>
#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "engine/core/error.h"
#include "engine/core/file.h"

namespace dusknet {
namespace {

using protozero::pbf_writer;

enum ModelField { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpset = 8, kMetadata = 14 };
enum GraphField { kNode = 1, kGraphName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
enum NodeField { kNodeInput = 1, kNodeOutput = 2, kNodeName = 3, kOperator = 4, kAttribute = 5 };
enum AttributeField { kAttributeName = 1, kFloat = 2, kInt = 3, kString = 4, kInts = 8, kAttributeType = 20 };
enum TensorField { kDims = 1, kDataType = 2, kTensorName = 8, kRawData = 9 };
enum DataType { kFloatType = 1, kByteType = 2, kLongType = 7 };

void write_attribute(pbf_writer& node, const Attribute& attribute) {
  constexpr int kTypes[] = {2, 1, 3, 7};  // INT, FLOAT, STRING and INTS, in the variant's order
  pbf_writer out(node, kAttribute);
  out.add_string(kAttributeName, attribute.name);
  out.add_enum(kAttributeType, kTypes[attribute.value.index()]);
  if (const auto* whole = std::get_if<int>(&attribute.value)) out.add_int64(kInt, *whole);
  if (const auto* real = std::get_if<float>(&attribute.value)) out.add_float(kFloat, *real);
  if (const auto* text = std::get_if<const char*>(&attribute.value)) out.add_string(kString, *text);
  if (const auto* list = std::get_if<Integers>(&attribute.value)) {
    for (const std::int64_t item : *list) out.add_int64(kInts, item);
  }
}

// ValueInfoProto{name, TypeProto{Tensor{elem_type, TensorShapeProto{Dimension{dim_value or dim_param}...}}}}
void write_value_info(std::string& fields, GraphField field, const std::string& name, const Integers& sides,
                      DataType values = kFloatType) {
  pbf_writer graph(fields), info(graph, field);
  info.add_string(1, name);
  pbf_writer type(info, 2), tensor(type, 1);
  tensor.add_int32(1, values);
  pbf_writer shape(tensor, 2);
  for (const std::int64_t side : sides) {
    pbf_writer dimension(shape, 1);
    if (side == kAnyBatch || side == kAnyCount) {
      dimension.add_string(2, side == kAnyBatch ? "batch" : "objects");
    } else {
      dimension.add_int64(1, side);
    }
  }
}

}  // namespace

OnnxValue OnnxValue::then(const char* op, const std::vector<OnnxValue>& more,
                          const std::vector<Attribute>& attributes) const {
  std::vector<OnnxValue> inputs{*this};
  inputs.insert(inputs.end(), more.begin(), more.end());
  return graph->node(op, inputs, attributes);
}

OnnxValue OnnxValue::reshaped(const Integers& sides) const {
  return then("Reshape", {graph->integers(graph->with_batch(sides))});
}

OnnxValue OnnxValue::sliced(int axis, std::int64_t begin, std::int64_t end, int step) const {
  return then("Slice",
              {graph->integers({begin}), graph->integers({end}), graph->integers({axis}), graph->integers({step})});
}

OnnxValue OnnxValue::padded(const Integers& amounts, float fill) const {
  if (std::ranges::all_of(amounts, std::logical_not())) return *this;
  return then("Pad", {graph->integers(amounts), graph->scalar(fill)}, {{"mode", "constant"}});
}

OnnxValue OnnxValue::clipped(float low, float high) const {
  return then("Clip", {graph->scalar(low), graph->scalar(high)});
}

OnnxValue joined(const std::vector<OnnxValue>& parts, int axis) {
  return parts.size() == 1 ? parts[0] : parts[0].graph->node("Concat", parts, {{"axis", axis}});
}

OnnxValue operator+(const OnnxValue& a, float b) { return b == 0 ? a : a + a.graph->scalar(b); }
OnnxValue operator*(const OnnxValue& a, float b) { return b == 1 ? a : a * a.graph->scalar(b); }

Integers OnnxGraph::with_batch(Integers sides) const {
  std::ranges::replace(sides, kAnyBatch, batch_);
  return sides;
}

OnnxValue OnnxGraph::input(const std::string& name, const Integers& sides) {
  write_value_info(fields_, kInput, name, with_batch(sides));
  return {this, name};
}

OnnxValue OnnxGraph::bytes_input(const std::string& name, const Integers& sides) {
  write_value_info(fields_, kInput, name, with_batch(sides), kByteType);
  return OnnxValue{this, name}.then("Cast", {}, {{"to", int{kFloatType}}});
}

OnnxValue OnnxGraph::second_output(const char* op, const std::vector<OnnxValue>& inputs) {
  const std::string unused = next_name(), name = next_name();
  pbf_writer graph(fields_), out(graph, kNode);
  for (const OnnxValue& tensor : inputs) out.add_string(kNodeInput, tensor.name);
  for (const std::string& output : {unused, name}) out.add_string(kNodeOutput, output);
  out.add_string(kOperator, op);
  return {this, name};
}

void OnnxGraph::output(const OnnxValue& tensor, const std::string& name, const Integers& sides) {
  node("Identity", {tensor}, {}, name);
  write_value_info(fields_, kOutput, name, with_batch(sides));
}

OnnxValue OnnxGraph::tensor(const Integers& sides, int type, std::span<const std::byte> bytes,
                            const std::string& name) {
  if (fields_.size() + bytes.size() > kMaxOnnxBytes)
    fail(ErrorKind::argument, {}, "the weights are past ONNX's limit of 2 GB");
  OnnxValue value{this, name.empty() ? next_name() : name};
  pbf_writer graph(fields_), out(graph, kInitializer);
  for (const std::int64_t side : sides) out.add_int64(kDims, side);
  out.add_int32(kDataType, type);
  out.add_string(kTensorName, value.name);
  out.add_bytes(kRawData, reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return value;
}

OnnxValue OnnxGraph::constant(const Integers& sides, std::span<const float> values, const std::string& name) {
  return tensor(sides, kFloatType, std::as_bytes(values), name);
}

OnnxValue OnnxGraph::integers(const Integers& values) {
  return tensor({std::ssize(values)}, kLongType, std::as_bytes(std::span(values)));
}

OnnxValue OnnxGraph::node(const char* op, const std::vector<OnnxValue>& inputs,
                          const std::vector<Attribute>& attributes, std::string name) {
  if (name.empty()) name = next_name();
  pbf_writer graph(fields_), out(graph, kNode);
  for (const OnnxValue& tensor : inputs) out.add_string(kNodeInput, tensor.name);
  out.add_string(kNodeOutput, name);
  out.add_string(kNodeName, name);
  out.add_string(kOperator, op);
  for (const Attribute& attribute : attributes) write_attribute(out, attribute);
  return {this, name};
}

std::string graph_checksum(std::string_view graph) {
  return std::to_string(crc32_z(0, reinterpret_cast<const Bytef*>(graph.data()), graph.size()));
}

void OnnxGraph::save(const std::string& path, std::map<std::string, std::string> metadata) const {
  std::string graph = fields_, bytes;
  pbf_writer(graph).add_string(kGraphName, "dusknet");
  metadata["graph_checksum"] = graph_checksum(graph);
  pbf_writer model(bytes);
  model.add_int64(kIrVersion, 7);
  model.add_string(kProducer, "dusknet");
  model.add_bytes(kGraph, graph);
  pbf_writer(model, kOpset).add_int64(2, 13);
  for (const auto& [key, value] : metadata) {
    pbf_writer entry(model, kMetadata);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  write_file(path, bytes);
}

}  // namespace dusknet
