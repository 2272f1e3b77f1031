#include "tools/onnx/structure.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tools/onnx/evaluate.h"

namespace dusknet {
namespace {

using Makers = std::map<std::string, const OnnxNode*>;

Makers makers_of(const std::vector<OnnxNode>& nodes) {
  Makers makers;
  for (const OnnxNode& node : nodes) {
    for (const std::string& output : node.outputs) makers[output] = &node;
  }
  return makers;
}

// Goes from the outputs and through each node's inputs in turn. So the file's own order does not matter, and a chain
// of layers stays together.
std::vector<OnnxNode> needed_nodes(const std::vector<OnnxNode>& nodes, const std::vector<std::string>& outputs) {
  const Makers makers = makers_of(nodes);
  const OnnxNode end{.inputs = outputs};
  std::vector<OnnxNode> order;
  std::set<const OnnxNode*> met;
  for (std::vector<std::pair<const OnnxNode*, size_t>> path{{&end, 0}}; !path.empty();) {
    const OnnxNode* node = path.back().first;
    if (const size_t next = path.back().second++; next == node->inputs.size()) {
      if (node != &end) order.push_back(*node);
      path.pop_back();
    } else if (const auto maker = makers.find(node->inputs[next]);
               maker != makers.end() && met.insert(maker->second).second) {
      path.emplace_back(maker->second, 0);
    }
  }
  return order;
}

std::optional<float> scalar_input(const OnnxFile& file, const OnnxNode& node, size_t index) {
  const auto found = index < node.inputs.size() ? file.constants.find(node.inputs[index]) : file.constants.end();
  if (found == file.constants.end() || found->second.values.size() != 1) return std::nullopt;
  return found->second.values[0];
}

// (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon), as exporters write a layer norm before opset 17.
std::optional<OnnxNode> as_normalization(const OnnxFile& file, const Makers& makers, const OnnxNode& quotient) {
  const auto input = [&](const OnnxNode* node, size_t index, std::string_view op) -> const OnnxNode* {
    const auto maker = node != nullptr && index < node->inputs.size() ? makers.find(node->inputs[index]) : makers.end();
    return maker != makers.end() && maker->second->op == op && !maker->second->inputs.empty() ? maker->second : nullptr;
  };
  const auto axis_of = [&](const OnnxNode* mean) -> std::optional<float> {
    if (mean == nullptr || mean->integer("keepdims", 1) != 1) return std::nullopt;
    return mean->integers("axes").size() == 1 ? mean->real("axes", 0) : scalar_input(file, *mean, 1);
  };
  const OnnxNode *sum = input(input(&quotient, 1, "Sqrt"), 0, "Add"), *variance = input(sum, 0, "ReduceMean");
  const OnnxNode *square = input(variance, 0, "Pow"), *centred = input(&quotient, 0, "Sub");
  const std::optional<float> axis = axis_of(variance);
  if (quotient.op != "Div" || !axis || square == nullptr || centred == nullptr ||
      scalar_input(file, *square, 1) != 2.0F || !scalar_input(file, *sum, 1))
    return std::nullopt;
  for (const OnnxNode* difference : {centred, input(square, 0, "Sub")}) {
    const OnnxNode* mean = input(difference, 1, "ReduceMean");
    if (axis_of(mean) != axis || difference->inputs[0] != centred->inputs[0] || mean->inputs[0] != centred->inputs[0])
      return std::nullopt;
  }
  return OnnxNode{
      .op = kNormalizeOp,
      .name = quotient.name,
      .inputs = {centred->inputs[0]},
      .outputs = quotient.outputs,
      .numbers = {{"axis", {.values = {*axis}}}, {"epsilon", {.values = {scalar_input(file, *sum, 1).value_or(0)}}}}};
}

// A convolution by 0, 1, 2... is not: it takes the mean of a distribution, in decoding a box.
bool is_learnt(const OnnxFile& file, const OnnxNode& node) {
  if (node.op == "Conv" && node.inputs.size() == 2 && file.constants.contains(node.inputs[1])) {
    const std::vector<float>& weights = file.constants.at(node.inputs[1]).values;
    float next = 0;
    return !std::ranges::all_of(weights, [&](float weight) { return weight == next++; });
  }
  return std::ranges::count(std::array{"Conv", "ConvTranspose", "Gemm", "MatMul", "LayerNormalization", kNormalizeOp},
                            node.op) > 0;
}

// The tensors whose values reach those named, and these too.
std::set<std::string> leading_to(const std::vector<OnnxNode>& nodes, std::set<std::string> names) {
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](const std::string& name) { return names.contains(name); })) continue;
    names.insert(node->outputs[0]);
    if (node->op != "Shape") names.insert(node->inputs.begin(), node->inputs.end());
  }
  return names;
}

// The first tensor after the body through which all that is known of the picture passes. Empty if there is none.
std::string narrowest_tensor(const OnnxFile& file, const GraphStructure& structure) {
  std::map<std::string, int> reads;
  for (const std::string& name : structure.outputs) ++reads[name];
  size_t body_left = 0;
  for (const OnnxNode& node : structure.nodes) {
    for (const std::string& name : node.inputs) reads[name] += node.op != "Shape" ? 1 : 0;
    body_left += structure.body.count(node.outputs[0]);
  }
  std::set<std::string> alive{file.inputs.begin()->first};
  for (const OnnxNode& node : structure.nodes) {
    body_left -= structure.body.count(node.outputs[0]);
    if (node.op == "Shape" || std::ranges::none_of(node.inputs, [&](const auto& name) { return alive.contains(name); }))
      continue;
    for (const std::string& name : node.inputs) {
      if (--reads[name] == 0) alive.erase(name);
    }
    for (const std::string& name : node.outputs) {
      if (reads[name] > 0) alive.insert(name);
    }
    if (body_left == 0 && alive.size() == 1) return *alive.begin();
  }
  return "";
}

// Ultralytics' graphs take the best boxes and then their best pairs of a box and a class; or they take each box's best
// class, and keep NMS within a class by shifting each class's boxes apart.
std::optional<Selection> selection_in(const OnnxFile& file, const std::vector<OnnxNode>& nodes) {
  const auto nms = std::ranges::find(nodes, "NonMaxSuppression", &OnnxNode::op);
  const auto rankings = std::ranges::count(nodes, "TopK", &OnnxNode::op);
  if (nms == nodes.end()) return rankings > 0 ? std::optional(Selection{.multi_label = rankings > 1}) : std::nullopt;
  const auto best_class = std::ranges::find(nodes, "ArgMax", &OnnxNode::op),
             least = std::ranges::find(nodes, "Greater", &OnnxNode::op);
  Selection selection{.overlap = scalar_input(file, *nms, 3).value_or(0),
                      .threshold = least != nodes.end() ? scalar_input(file, *least, 1) : scalar_input(file, *nms, 4),
                      .multi_label = best_class == nodes.end()};
  if (best_class != nodes.end() && !nms->inputs.empty())
    selection.across_classes = !leading_to(nodes, {nms->inputs[0]}).contains(best_class->outputs[0]);
  return selection;
}

// A segmenter may end by making a mask of its scores, as dusknet does for itself.
std::string scores_behind(const OnnxFile& file, const Makers& makers, const std::string& output) {
  const auto made_by = [&](const std::string& name, std::string_view op) {
    return makers.contains(name) && makers.at(name)->op == op && !makers.at(name)->inputs.empty();
  };
  std::string mask = made_by(output, "Cast") ? makers.at(output)->inputs[0] : output;
  if (made_by(mask, "ArgMax")) return mask;
  const bool is_cut_at_half = made_by(mask, "Greater") && scalar_input(file, *makers.at(mask), 1) == 0.5F &&
                              made_by(makers.at(mask)->inputs[0], "Sigmoid");
  return is_cut_at_half ? makers.at(mask)->inputs[0] : output;
}

}  // namespace

GraphStructure structure_of(const OnnxFile& file) {
  const Makers makers = makers_of(file.nodes);
  GraphStructure structure{.outputs = file.outputs};
  structure.outputs[0] = scores_behind(file, makers, file.outputs[0]);
  for (const OnnxNode& node : file.nodes)
    structure.nodes.push_back(as_normalization(file, makers, node).value_or(node));
  structure.nodes = needed_nodes(structure.nodes, structure.outputs);
  for (const OnnxNode& node : structure.nodes) {
    if (is_learnt(file, node)) structure.body.insert(node.outputs[0]);
  }
  structure.body = leading_to(structure.nodes, structure.body);
  // Decoding boxes begins with a reshape. With none, what follows the last weights is still the network.
  const auto decodes = [&](const OnnxNode& node) {
    return node.op == "Reshape" && !structure.body.contains(node.outputs[0]);
  };
  if (std::ranges::none_of(structure.nodes, decodes))
    structure.body = leading_to(structure.nodes, {structure.outputs.begin(), structure.outputs.end()});
  const std::set<std::string> to_last = leading_to(structure.nodes, {structure.outputs.back()});
  const auto decodes_last = [&](const OnnxNode& node) { return decodes(node) && to_last.contains(node.outputs[0]); };
  if (structure.outputs.size() > 1 && std::ranges::any_of(structure.nodes, decodes) &&
      std::ranges::none_of(structure.nodes, decodes_last)) {
    structure.prototypes = structure.outputs.back();
    structure.outputs.pop_back();
  }
  const std::vector<OnnxNode> all = std::exchange(structure.nodes, needed_nodes(structure.nodes, structure.outputs));
  structure.selection = selection_in(file, structure.nodes);
  if (const std::string table = structure.selection ? narrowest_tensor(file, structure) : ""; !table.empty())
    structure.outputs = {table};
  std::vector<std::string> wanted = structure.outputs;
  if (!structure.prototypes.empty()) wanted.push_back(structure.prototypes);
  structure.nodes = needed_nodes(all, wanted);
  return structure;
}

}  // namespace dusknet
