#include "tools/onnx/import.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "engine/core/text.h"
#include "engine/network/blueprint.h"
#include "tools/onnx/import_layers.h"
#include "tools/request/fields.h"

namespace dusknet {
namespace {

constexpr const char* kCocoNames =
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush";

// The graph takes (x - mean) / deviation, where x is our RGB from 0 to 1.
struct Normalization {
  const char* meaning;
  std::array<float, 3> mean, deviation;
  bool blue_first = false;
};

// In the order of kNormalizations.
constexpr float kByte = 1.0F / 255;
constexpr Normalization kMeanings[] = {
    {.meaning = "RGB less ImageNet's mean, over its deviation",
     .mean = {0.485F, 0.456F, 0.406F},
     .deviation = {0.229F, 0.224F, 0.225F}},
    {.meaning = "RGB from 0 to 1", .mean = {}, .deviation = {1, 1, 1}},
    {.meaning = "RGB from -1 to 1", .mean = {0.5F, 0.5F, 0.5F}, .deviation = {0.5F, 0.5F, 0.5F}},
    {.meaning = "RGB from 0 to 255", .mean = {}, .deviation = {kByte, kByte, kByte}},
    {.meaning = "BGR from 0 to 255", .mean = {}, .deviation = {kByte, kByte, kByte}, .blue_first = true}};

std::string entry(const OnnxFile& file, const std::string& key) {
  return file.metadata.contains(key) ? file.metadata.at(key) : "";
}

// Python's escapes are YAML's, but YAML heeds them only between double quotes.
std::string double_quoted(std::string_view python) {
  std::string yaml;
  char quote = 0;
  for (size_t i = 0; i < python.size(); ++i) {
    const char letter = python[i];
    if (letter == '\\' && i + 1 < python.size()) {
      if (python[++i] != '\'') yaml += letter;
      yaml += python[i];
    } else if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
      quote = quote == 0 ? letter : '\0';
      yaml += '"';
    } else {
      yaml += letter == '"' ? std::string("\\\"") : std::string(1, letter);
    }
  }
  return yaml;
}

// Ultralytics writes Python's lists and dicts, and we write JSON. YAML reads both. A dict's keys are places.
std::vector<std::string> listed(const OnnxFile& file, const std::string& key) {
  constexpr size_t kMostBytes = 4 << 20;
  try {
    const YAML::Node list = YAML::Load(double_quoted(entry(file, key).substr(0, kMostBytes)));
    std::vector<std::string> items(list.size());
    for (size_t next = 0; const auto& item : list) {
      const size_t place = list.IsMap() ? item.first.as<size_t>() : next++;
      if (place >= items.size()) fail(ErrorKind::weights, {}, "its metadata's '{}' is not numbered from 0", key);
      items[place] = (list.IsMap() ? item.second : YAML::Node(item)).Scalar();
    }
    return items;
  } catch (const YAML::Exception&) {
    fail(ErrorKind::weights, {}, "its metadata's '{}' is not a list", key);
  }
}

// A free size is the one in the metadata, or else ImageNet's. The cfg can be resized like any other.
Shape input_of(const OnnxFile& file) {
  constexpr double kUsualSide = 224;
  if (file.inputs.size() != 1 || file.inputs.begin()->second.size() != 4 || file.inputs.begin()->second[1] > 4)
    fail(ErrorKind::weights, {}, "does not take one input of batch, channels, height and width");
  const Integers& sides = file.inputs.begin()->second;
  const std::vector<std::string> size = listed(file, "imgsz");
  const auto side = [&](size_t axis) {
    const double usual = size.size() == 2 ? parse_number(size[axis - 2]).value_or(kUsualSide) : kUsualSide;
    return sides[axis] > 0 ? sides[axis] : static_cast<std::int64_t>(clamped<double>(usual, 1, kMaxSide));
  };
  return checked_shape(std::max<std::int64_t>(sides[0], 1), sides[1] > 0 ? sides[1] : 3, side(2), side(3));
}

// No graph says what its input's values mean. A first layer that takes bytes has far smaller weights than one that
// takes values near 1, which is all that tells YOLOX's two generations apart.
std::string usual_normalization(const OnnxFile& file, const NetworkSpec& spec, Shape input, bool is_yolox) {
  const auto& tensors = spec.layers[0].tensors;
  const std::vector<float> weights = tensors.contains("weights") ? tensors.at("weights") : std::vector<float>();
  double squares = 0;
  for (const float weight : weights) squares += weight * weight;
  const bool takes_bytes = std::sqrt(squares / static_cast<double>(weights.size())) < 0.1;

  if (file.producer == "dusknet" || file.metadata.contains("cfg") || file.metadata.contains("stride") || input.c != 3)
    return "unit";
  if (weights.size() == 3) return takes_bytes ? "rgb255" : "unit";  // the graph normalises for itself
  if (is_yolox) return takes_bytes ? "bgr255" : "imagenet";
  return spec.layers.back().name == "anchor_free" ? "unit" : "imagenet";
}

// A factor and an order of channels fold into the first convolution exactly. A mean would not, under its padding.
void normalize_input(NetworkSpec& spec, Shape input, const Normalization& how) {
  if (how.deviation[0] == 1) return;
  if (input.c != 3) fail(ErrorKind::weights, {}, "takes {} channels, so its input can only be from 0 to 1", input.c);
  if (Section& first = spec.layers[0];
      how.mean[0] == 0 && input_readers(spec) == 1 && first.name == "convolutional" && !first.has("groups")) {
    std::vector<float>& weights = first.tensors["weights"];
    const size_t taps = weights.size() / first.tensors["bias"].size() / 3;
    for (float& weight : weights) weight /= how.deviation[0];
    for (size_t i = 0; i < weights.size() && how.blue_first; i += 3 * taps)
      std::swap_ranges(&weights[i], &weights[i + taps], &weights[i + 2 * taps]);
    return;
  }

  std::vector<float> weights(9), bias;
  for (size_t c = 0; c < 3; ++c) {
    weights[3 * c + (how.blue_first ? 2 - c : c)] = 1 / how.deviation[c];
    bias.push_back(-how.mean[c] / how.deviation[c]);
  }
  Section layer{.name = "convolutional",
                .keys = {{"filters", 3}, {"size", 1}, {"activation", "linear"}},
                .tensors = {{"weights", weights}, {"bias", bias}}};
  layer.keys[0].origin.above = formatted("# To {}.\n", how.meaning);
  insert_after(spec, kNetworkInput, std::move(layer));
}

// The keys of [net] that prepare a picture as the model's makers do.
std::vector<Key> preparation_keys(const OnnxFile& file, const ImportedHeads& heads, bool anchor_free) {
  if (file.metadata.contains("cfg")) {
    std::vector<Key> keys;
    for (const char* key : {"letter_box", "letter_box_fill", "letter_box_place", "center_crop", "interpolation"}) {
      if (file.metadata.contains(key)) keys.emplace_back(key, entry(file, key));
    }
    return keys;
  }
  if (file.producer == "dusknet") return {};
  if (heads.layers.empty())
    return {{"interpolation", "linear"}, {"center_crop", entry(file, "task") == "classify" ? 1 : 0.875}};
  if (!anchor_free) return {};
  return {{"interpolation", "linear"},
          {"letter_box", 1},
          {"letter_box_fill", 114},
          {"letter_box_place", heads.has_objectness ? "top_left" : "center"}};
}

// One of our exports that nothing has edited is its cfg, with the parameters under their own names.
NetworkSpec own_export(const OnnxFile& file, const std::string& path) {
  NetworkSpec spec = NetworkSpec::parse(entry(file, "cfg"), path);
  for (const auto& [name, array] : file.constants) {
    const std::vector<std::string_view> parts = split(name, ".");
    const double layer = parts.size() == 3 && parts[0] == "layers" ? parse_number(parts[1]).value_or(-1) : -1;
    if (layer >= 0 && layer < static_cast<double>(spec.layers.size()))
      spec.layers[static_cast<size_t>(layer)].tensors[std::string(parts[2])] = array.values;
  }
  return spec;
}

void import_graph(const OnnxFile& file, const std::string& given_normalization, ImportedModel& model) {
  constexpr int kLeastOpset = 11;
  if (file.opset < kLeastOpset) fail(ErrorKind::weights, {}, "has opset {}, from before {}", file.opset, kLeastOpset);
  const Shape input = input_of(file);
  ImportedLayers imported = import_layers(file, input);
  NetworkSpec& spec = imported.spec;
  if (imported.scores == kNetworkInput) imported.scores.reset();
  const ImportedHeads heads = imported.scores ? ImportedHeads() : import_heads(imported);
  if (!imported.scores && heads.layers.empty()) {
    const auto last =
        std::ranges::find_if(file.nodes, [&](const OnnxNode& node) { return node.outputs[0] == file.outputs.back(); });
    fail(ErrorKind::weights, {}, "its output '{}'{} is neither a row of scores nor boxes that we can decode",
         file.outputs.back(),
         last != file.nodes.end() ? formatted(", from node '{}', a {},", last->name, last->op) : "");
  }
  // A classifier that ends in logits gets a softmax, so that its scores are shares.
  int scores = imported.scores.value_or(0);
  if (const Section& last = spec.layers[scores]; imported.scores && last.name != "softmax" &&
                                                 activation_of(last) != Activation::logistic &&
                                                 imported.shapes[scores].c > 1 && file.producer != "dusknet")
    scores = imported.add({.name = "softmax", .inputs = {scores}});
  simplify(spec, imported.scores ? std::vector{scores} : heads.layers);

  const bool anchor_free = spec.layers.back().name == "anchor_free", is_yolox = anchor_free && heads.has_objectness;
  const std::string name =
      given_normalization.empty() ? usual_normalization(file, spec, input, is_yolox) : given_normalization;
  const auto known = std::ranges::find(kNormalizations, name);
  if (known == std::end(kNormalizations))
    fail(ErrorKind::argument, {}, "'{}' is not a normalization; use imagenet, unit, signed, rgb255 or bgr255", name);
  const Normalization& how = kMeanings[known - kNormalizations.begin()];
  normalize_input(spec, input, how);
  if (given_normalization.empty() && !file.metadata.contains("cfg") && !file.metadata.contains("stride"))
    model.assumed = formatted("is taken to expect {} (--normalization {})", how.meaning, name);
  if (const std::vector<std::string_view> coco = split(kCocoNames, ",");
      model.names.empty() && is_yolox && heads.classes == std::ssize(coco)) {
    model.names = {coco.begin(), coco.end()};
    if (!model.assumed.empty()) model.assumed += ", and to have COCO's classes";
  }
  spec.net.origin.above =
      formatted("# Imported from ONNX. The graph took {}; this network takes RGB from 0 to 1.\n\n", how.meaning);
  spec.net.set({{"width", input.w}, {"height", input.h}, {"channels", input.c}});
  spec.net.set(preparation_keys(file, heads, anchor_free));
  model.spec = routed(std::move(spec));
}

}  // namespace

ImportedModel import_onnx(const OnnxFile& file, const std::string& path, const std::string& normalization) {
  ImportedModel model;
  try {
    model.names = listed(file, "names");
    if (const std::optional<double> threshold = parse_number(entry(file, "threshold")))
      model.threshold = static_cast<float>(clamped(*threshold, 0.0, 1.0));
    if (entry(file, "graph_checksum") == file.graph_checksum && file.metadata.contains("cfg") &&
        normalization.empty()) {
      model.spec = own_export(file, path);
    } else {
      import_graph(file, normalization, model);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::weights && error.kind() != ErrorKind::cfg) throw;
    fail(ErrorKind::weights, {path},
         "{}. dusknet imports convolutional networks in float32 or float16: YOLOX, YOLOv8 and YOLOv5u detectors "
         "without NMS; "
         "classifiers such as ResNet, MobileNet and EfficientNet; and its own exports",
         error.what());
  }
  return model;
}

}  // namespace dusknet
