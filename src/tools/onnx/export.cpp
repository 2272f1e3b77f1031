#include "tools/onnx/export.h"

#include <nlohmann/json.hpp>

#include "tools/onnx/operators.h"
#include "tools/tasks/task.h"

namespace dusknet {
namespace {

void add_parameters(OnnxGraph& graph, const Parameters& parameters, int number, OnnxLayer& layer) {
  constexpr OnnxValue OnnxLayer::*kMembers[] = {&OnnxLayer::bias, &OnnxLayer::gamma, &OnnxLayer::mean,
                                                &OnnxLayer::variance, &OnnxLayer::filters};
  for (const ParameterTensor& tensor : parameters.tensors(parameters.blueprint().owner(number))) {
    const std::vector<int> sides = tensor.sides();
    (tensor.custom != nullptr ? layer.custom.emplace_back() : layer.*kMembers[static_cast<size_t>(tensor.part)]) =
        graph.constant({sides.begin(), sides.end()}, parameters.get(tensor, parameters.values()),
                       tensor.layer == number ? tensor.name() : "");
  }
}

std::vector<bool> layers_needed(const Blueprint& blueprint) {
  std::vector<bool> needed(blueprint.size() + 1);  // the input first
  for (const int output : blueprint.raw_outputs()) needed[output + 1] = true;
  for (int number = blueprint.size() - 1; number >= 0; --number) {
    for (const int source : blueprint.layer(number).inputs)
      needed[source + 1] = needed[source + 1] || needed[number + 1];
  }
  return needed;
}

// All that a program needs to prepare a picture and read the results. The keys of [net] keep their names.
std::map<std::string, std::string> metadata_of(const Blueprint& blueprint, Shape input, const ExportOptions& options) {
  const auto json = [](const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  const Preparation preparation = blueprint.preparation();
  NetworkSpec cfg = blueprint.spec();
  cfg.net.set({{"width", input.w}, {"height", input.h}});
  // A user's own loss does nothing in prediction, and whoever opens the file may not have it.
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    if (blueprint.layer(layer).is_custom) cfg.layers[layer] = {.name = "cost", .inputs = {layer - 1}};
  }
  std::map<std::string, std::string> metadata{
      {"input", options.nms ? "uint8 [1, height, width, channels], RGB"
                            : "float32 [batch, channels, height, width], RGB from 0 to 1"},
      {"letter_box", preparation.fit == Fit::letterbox ? "1" : "0"},
      {"letter_box_fill", formatted("{:g}", 255 * preparation.fill)},
      {"letter_box_place", preparation.top_left ? "top_left" : "center"},
      {"center_crop", formatted("{:g}", preparation.fit == Fit::centre_crop ? preparation.crop_share : 0)},
      {"interpolation", std::array{"darknet", "linear", "smooth"}[static_cast<size_t>(preparation.interpolation)]},
      {"cfg", nlohmann::json::parse(json(cfg.text())).get<std::string>()}};  // as UTF-8, which the format asks for
  if (!options.names.empty()) metadata["names"] = json(options.names);
  if (blueprint.trim() > 0) metadata["letter_box_trim"] = std::to_string(blueprint.trim());
  if (options.sought_class == 0) metadata["sought_class"] = "0";
  if (!blueprint.is_detector()) return metadata;
  metadata["threshold"] = formatted("{}", options.threshold);
  if (options.photo_size.width > 0) {
    metadata["photo_width"] = std::to_string(options.photo_size.width);
    metadata["photo_height"] = std::to_string(options.photo_size.height);
  }
  const HeadLayer& head = blueprint.head(blueprint.heads().back());
  metadata["nms_threshold"] = formatted("{}", head.suppression.overlap);
  metadata["nms_merge"] = head.suppression.merges ? "1" : "0";
  metadata["best_class_only"] = head.head({}, nullptr).best_class_only ? "1" : "0";
  return metadata;
}

}  // namespace

void check_exportable(const Blueprint& blueprint) {
  const std::vector<bool> needed = layers_needed(blueprint);
  size_t bytes = 0;
  for (int layer = 0; layer < blueprint.size(); ++layer)
    bytes += needed[layer + 1] ? sizeof(float) * blueprint.weights(layer).values() : 0;
  if (bytes > kMaxOnnxBytes)
    fail(ErrorKind::argument, {blueprint.file()}, "has {} MB of weights, past ONNX's limit of 2 GB", bytes >> 20);
}

void export_onnx(const Parameters& parameters, Shape input, const ExportOptions& options, const std::string& path) {
  const Blueprint& blueprint = parameters.blueprint();
  const std::vector<bool> needed = layers_needed(blueprint);
  check_exportable(blueprint);
  if (options.nms) require_boxes(blueprint, "--nms is for boxes");
  OnnxGraph graph(options.nms ? 1 : options.batch > 0 ? options.batch : kAnyBatch);
  std::vector<OnnxValue> values{
      options.nms ? graph.bytes_input("pixels", {1, input.h, input.w, input.c}).transposed({0, 3, 1, 2}) * (1.0F / 255)
                  : graph.input("images", onnx_sides(input))};
  std::vector<Shape> shapes{input};
  for (const LayerInfo& info : blueprint.infer_shapes(input)) {
    const int number = static_cast<int>(values.size()) - 1;
    shapes.push_back(info.output);
    values.emplace_back();
    if (!needed[number + 1]) continue;
    graph.prefix = formatted("layer{}/", number);
    OnnxLayer layer{.output = info.output};
    for (const int source : blueprint.layer(number).inputs) {
      layer.x.push_back(values[source + 1]);
      layer.shapes.push_back(shapes[source + 1]);
    }
    add_parameters(graph, parameters, number, layer);
    values.back() = translate_layer(blueprint.layer(number).options(), layer);
  }

  graph.prefix = "decode/";
  const TaskFacts& task = facts_of(blueprint.task());
  std::vector<OnnxValue> boxes, scores;
  std::int64_t slots = 0;
  std::vector<int> ends = blueprint.raw_outputs();
  if (!options.raw) ends.resize(blueprint.outputs().size());
  for (const int number : ends) {
    const OnnxValue& value = values[number + 1];
    const Shape shape = shapes[number + 1];
    if (options.raw) {
      graph.output(value, formatted("layer{}", number), onnx_sides(shape));
    } else if (task.has_map) {
      graph.output(value, task.output_name, onnx_sides(shape));
    } else if (!task.has_boxes) {
      graph.output(value.then("Flatten", {}, {{"axis", 1}}), task.output_name, {kAnyBatch, shape.per_sample()});
    } else {
      const HeadLayer& head = blueprint.head(number + 1);
      const DecodedHead decoded = decode_head(head, value, input, shape);
      boxes.push_back(decoded.boxes);
      scores.push_back(decoded.scores);
      slots += std::int64_t{shape.pixels()} * head.slots_per_cell();
    }
  }
  std::optional<SelectedObjects> selected;
  if (options.nms) {
    selected = select_objects({.boxes = joined(boxes, 1), .scores = joined(scores, 1)},
                              blueprint.head(blueprint.heads().back()), options.threshold, input);
    graph.output(selected->rows, "objects", {kAnyCount, 6});
  } else if (!boxes.empty()) {
    graph.output(joined(boxes, 1), "boxes", {kAnyBatch, slots, 4});
    graph.output(joined(scores, 1), "scores", {kAnyBatch, slots, blueprint.classes()});
  }
  if (blueprint.outlines() != nullptr && !options.raw) {
    const std::vector<int>& maps = blueprint.outlines()->inputs;
    const Shape prototypes = shapes[maps[0] + 1];
    const int length = blueprint.outline_form().values(prototypes.c);
    std::vector<OnnxValue> coefficients;
    for (const int map : std::span(maps).subspan(1))
      coefficients.push_back(values[map + 1]
                                 .transposed({0, 2, 3, 1})
                                 .reshaped({kAnyBatch, shapes[map + 1].per_sample() / length, length}));
    const OnnxValue all = joined(coefficients, 1);
    if (selected)
      graph.output(all.reshaped({slots, length}).then("Gather", {selected->slots}), "coefficients",
                   {kAnyCount, length});
    if (!selected) graph.output(all, "coefficients", {kAnyBatch, slots, length});
    graph.output(values[maps[0] + 1], "prototypes", onnx_sides(prototypes));
  }
  graph.save(path, metadata_of(blueprint, input, options));
}

}  // namespace dusknet
