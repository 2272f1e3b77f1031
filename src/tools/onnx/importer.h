// The walk behind import_layers(), which takes one node at a time. Each group of methods has a file of its own.
#pragma once

#include "engine/core/error.h"
#include "tools/onnx/arrangement.h"
#include "tools/onnx/import_layers.h"

namespace dusknet {

// Queries, keys or values, by where they lie among a layer's channels.
struct AttentionOperand {
  int layer;
  int heads, channels;  // the second in one head
  int first, step;      // the first head's first channel, and how far the next head's is
};

enum class TokenAxis { before_channels, last };

// The first product, until the second takes it.
struct AttentionScores {
  AttentionOperand queries, keys;
  float scale = 1;
  bool softmaxed = false, transposed = false;
};

// What is known of one of the graph's tensors.
struct GraphValue {
  static constexpr int kNoLayer = kNetworkInput - 1;

  int layer = kNoLayer;   // whose output it comes from, if it is a feature map
  OnnxArray array;        // its sides; and the values of anything but a map
  bool is_probe = false;  // it comes from an exit
  // A map may still be due a function of each value, which is known by its results at curve_points();
  std::vector<float> curve = {};
  // or be every second row and column, from these corners, each numbered 2 * row + column. Four make YOLOX's stem;
  std::vector<int> corners = {};
  std::optional<Arrangement> arrangement = {};  // or be rearranged, into more than a row for each picture;
  std::optional<AttentionScores> scores = {};   // or be the middle of attention
  const OnnxNode* made_by = nullptr;

  bool is_map() const { return layer != kNoLayer; }
};

class Importer {
 public:
  Importer(const OnnxFile& file, const GraphStructure& structure, Shape input);
  ImportedLayers run();

 private:
  // In import_layers.cpp:

  [[noreturn]] static void refuse(const char* reason = "is not supported in this form") {
    fail(ErrorKind::weights, {}, "{}", reason);
  }
  // For what a node has left due on a map, which is found wanting only when the map is read.
  [[noreturn]] static void refuse(const GraphValue& map, const char* reason) {
    if (map.made_by == nullptr) refuse(reason);
    fail(ErrorKind::weights, {}, "{}, at the node '{}', a {}", reason, map.made_by->name, map.made_by->op);
  }
  GraphValue& value(const std::string& name);
  GraphValue& in(size_t index) const;
  // The node's constant inputs, with null in place of the others.
  OnnxInputs constants() const;
  Shape shape(const GraphValue& map) const { return result_.shapes[map.layer]; }
  GraphValue map_of(int layer) const;
  // Adds a layer. With `like`, the result keeps that map's sides, which may have been flattened or rearranged.
  GraphValue add(Section layer, const GraphValue* like = nullptr);
  std::vector<GraphValue> outputs();
  void spend(size_t values);
  // Gives the map's random values, channels first.
  OnnxArray leave_network(GraphValue& map);
  // The node's result as a layer; nothing if the map leaves the network here.
  std::optional<GraphValue> as_layer();
  std::optional<int> layer_of_size(Size size) const;

  // In import_pointwise.cpp:

  GraphValue affine(GraphValue& x, std::vector<float> scales, std::vector<float> shifts);
  // Makes a layer of any function that is still due. The map stays rearranged.
  int activated_layer(GraphValue& map);
  // At a graph's end, the logarithm of a softmax and the best class of each cell both stand for a softmax.
  GraphValue softmax();
  GraphValue layer_norm();
  GraphValue pointwise();
  GraphValue of_two_maps();
  // x + k, x - k, x * k or x / k, with a number for each channel.
  GraphValue with_channel_constants(GraphValue& x, const GraphValue& constant);
  GraphValue batch_norm();

  // In import_moves.cpp:

  // Makes a layer of whatever is still due.
  int layer_of(GraphValue& map);
  Arrangement arrangement_of(const GraphValue& map) const;
  bool has_channels_along(size_t axis, const GraphValue& map) const;
  // A row of values for each picture is still an ordinary map, as [connected] and [softmax] read it.
  GraphValue rearranged(GraphValue map, const Arrangement& arrangement, const Integers& sides) const;
  // Nothing if the map leaves the network here.
  std::optional<GraphValue> moved();
  GraphValue part_of(GraphValue& x, size_t axis, SliceRange range);
  // With channels last, a product by a matrix is a 1x1 convolution.
  GraphValue product_in_each_cell();
  std::optional<GraphValue> concatenation();
  // [route] takes one of several equal parts.
  GraphValue channels(GraphValue& x, std::int64_t first, std::int64_t count);
  std::vector<GraphValue> split();
  GraphValue slice();

  // In import_attention.cpp:

  // A factor that is still due on the map goes into `scale`.
  AttentionOperand operand(GraphValue map, TokenAxis tokens, float* scale);
  GraphValue attention_scores();
  // A node that reads attention's scores.
  GraphValue attend();
  GraphValue attention_layer(AttentionScores scores, const GraphValue& given);

  const OnnxFile& file_;
  const GraphStructure& structure_;
  ImportedLayers result_;
  std::map<std::string, GraphValue> values_;
  size_t evaluated_ = 0, weights_ = 0, stored_weights_ = 0;
  const OnnxNode* node_ = nullptr;  // the one under way
  std::vector<GraphValue*> in_;     // and its inputs
};

}  // namespace dusknet
