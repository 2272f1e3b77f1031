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

// A free size is the user's, or the one in the metadata, or else ImageNet's. The cfg can be resized like any other.
Shape input_of(const OnnxFile& file, Size given) {
  constexpr double kUsualSide = 224;
  if (file.inputs.size() != 1 || file.inputs.begin()->second.size() != 4 || file.inputs.begin()->second[1] > 4)
    fail(ErrorKind::weights, {}, "does not take one input of batch, channels, height and width");
  const Integers& sides = file.inputs.begin()->second;
  const std::vector<std::string> size = listed(file, "imgsz");
  const auto side = [&](size_t axis) {
    double usual =
        size.empty() ? kUsualSide : parse_number(axis == 2 ? size.front() : size.back()).value_or(kUsualSide);
    if (given.width > 0) usual = axis == 2 ? given.height : given.width;
    return sides[axis] > 0 ? sides[axis] : static_cast<std::int64_t>(clamped<double>(usual, 1, kMaxSide));
  };
  return checked_shape(std::max<std::int64_t>(sides[0], 1), sides[1] > 0 ? sides[1] : 3, side(2), side(3));
}

// The yolov5 repository writes a stride into its files, and Ultralytics a task too.
bool is_yolov5_classifier(const OnnxFile& file, const NetworkSpec& spec) {
  return file.metadata.contains("stride") && !file.metadata.contains("task") &&
         spec.layers.back().name != "anchor_free";
}

// No graph says what its input's values mean. A first layer that takes bytes has far smaller weights than one that
// takes values near 1, which is all that tells YOLOX's two generations apart.
std::string usual_normalization(const OnnxFile& file, const NetworkSpec& spec, Shape input, bool is_yolox) {
  const auto& tensors = spec.layers[0].tensors;
  const std::vector<float> weights = tensors.contains("weights") ? tensors.at("weights") : std::vector<float>();
  double squares = 0;
  for (const float weight : weights) squares += weight * weight;
  const bool takes_bytes = std::sqrt(squares / static_cast<double>(weights.size())) < 0.1;

  if (is_yolov5_classifier(file, spec)) return "imagenet";
  if (file.producer == "dusknet" || file.metadata.contains("cfg") || file.metadata.contains("stride") || input.c != 3)
    return "unit";
  if (weights.size() == 3) return takes_bytes ? "rgb255" : "unit";  // the graph normalises for itself
  if (is_yolox) return takes_bytes ? "bgr255" : "imagenet";
  return spec.layers.back().name == "anchor_free" ? "unit" : "imagenet";
}

// A factor and an order of channels fold into the first convolution exactly. A mean would not, under its padding.
void normalize_input(NetworkSpec& spec, Shape input, const Normalization& how) {
  if (how.deviation[0] == 1) return;
  if (input.c != 3) {
    if (how.mean[0] != how.mean[1])
      fail(ErrorKind::argument, {},
           "ImageNet's mean is for 3 channels, and the file takes {}; use unit, signed or rgb255", input.c);
    return insert_after(spec, kNetworkInput,
                        affine_layer(std::vector(input.c, 1 / how.deviation[0]),
                                     std::vector(input.c, -how.mean[0] / how.deviation[0])));
  }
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

// What a layer's values have been through, with only resizing, pooling or a choice of channels since.
Squashing squashing_of(const NetworkSpec& spec, int layer) {
  const auto only_moves = [](const Section& own) {
    const bool is_listed =
        std::ranges::count(split("upsample route padding maxpool avgpool local_avgpool", " "), own.name) > 0;
    return is_listed && (own.name != "route" || own.inputs.size() == 1) && own.inputs[0] != kNetworkInput;
  };
  while (only_moves(spec.layers[layer])) layer = spec.layers[layer].inputs[0];
  if (spec.layers[layer].name == "softmax") return Squashing::softmax;
  return activation_of(spec.layers[layer]) == Activation::logistic ? Squashing::logistic : Squashing::none;
}

// Says how the model's makers prepare a picture, and what its outputs mean. Whatever had to be assumed is listed.
class Family {
 public:
  Family(const OnnxFile& file, const ImportOptions& options, ImportedModel& model)
      : file_(file),
        options_(options),
        model_(model),
        is_ours_(file.producer == "dusknet" || file.metadata.contains("cfg")) {}

  // A row of outputs gets a softmax only where something says that they are classes. Returns the last layer.
  int end_row(ImportedLayers& imported, int row) {
    const int count = imported.shapes[row].per_sample();
    is_imagenet_ = count == 1000 || count == 1001;  // TensorFlow's have a class for the background
    const Squashing squashing = squashing_of(imported.spec, row);
    const bool squashed = squashing != Squashing::none;
    if (squashed && options_.outputs == (squashing == Squashing::softmax ? "tags" : "classes"))
      fail(ErrorKind::argument, {}, "the file gives scores of its own, which are not {}; leave out --outputs",
           options_.outputs);
    std::string kind = options_.outputs;
    if (kind.empty() && (squashed || is_ours_)) return row;
    if (kind.empty()) {
      const bool has_classes =
          is_imagenet_ || options_.has_classes || !model_.names.empty() || file_.metadata.contains("stride");
      kind = has_classes && count > 1 ? "classes" : "numbers";
      if (!file_.metadata.contains("stride"))
        assume(kind == "classes" ? "to score classes of which one is right (--outputs classes)"
                                 : "to give plain numbers (--outputs numbers; or classes, or tags)");
    }
    imported.spec.net.set({{"task", kind == "numbers" ? "regress" : "classify"}});
    if (kind == "classes" && count == 1)
      fail(ErrorKind::argument, {}, "one output is no choice among classes; for yes or no, give --outputs tags");
    if (kind == "numbers") return imported.add({.name = "cost", .inputs = {row}});  // so that it can be trained
    if (squashed) return row;
    if (kind == "classes") return imported.add({.name = "softmax", .inputs = {row}});
    return imported.add({.name = "activation", .keys = {{"activation", "logistic"}}, .inputs = {row}});
  }

  // A map of outputs scores the classes of each cell. Returns the last layer.
  int end_map(ImportedLayers& imported, int map) {
    const Shape input = imported.shapes[kNetworkInput], output = imported.shapes[map];
    const auto covers = [](int cells, int pixels) {
      const int stride = divide_up(pixels, cells), other = std::max(pixels / cells, 1);
      return cells % pixels == 0 || divide_up(pixels, stride) == cells || pixels / other == cells;
    };
    if (!covers(output.w, input.w) || !covers(output.h, input.h))
      fail(ErrorKind::weights, {}, "its output, {}, does not lie evenly over its input, {}", to_string(output),
           to_string(input));
    const Squashing squashing = squashing_of(imported.spec, map);
    // A part of a softmax's classes does not add up to 1.
    const bool softmaxed = squashing == Squashing::softmax && output.c > 1 && imported.spec.layers[map].name != "route";
    const bool squashed = squashing != Squashing::none && !softmaxed;
    std::string kind = options_.outputs;
    if (kind.empty() && is_ours_) return map;
    if (kind.empty()) kind = squashed || output.c == 1 ? "tags" : "classes";
    if (options_.outputs.empty() && !squashed && !softmaxed)
      assume(formatted("to score each pixel's classes (--outputs {}; or {}, or numbers)", kind,
                       kind == "tags" ? "classes" : "tags"));
    if (file_.outputs.size() > 1) assume(formatted("to have its answer in the first output, '{}'", file_.outputs[0]));
    imported.spec.net.set({{"task", kind == "numbers" ? "regress" : "segment"}});
    if (kind == "numbers" || softmaxed) return map;
    if (kind == "classes" && output.c > 1)
      return squashed ? map : imported.add({.name = "softmax", .keys = {{"spatial", 1}}, .inputs = {map}});
    if (!squashed) map = imported.add({.name = "activation", .keys = {{"activation", "logistic"}}, .inputs = {map}});
    if (output.c == 1) return imported.add({.name = "cost", .inputs = {map}});  // so that it can be trained
    // Each class has a chance of its own, so a pixel is background where none is above a half.
    if (std::ssize(model_.names) == output.c) model_.names.insert(model_.names.begin(), "background");
    const int half = imported.add({.name = "convolutional",
                                   .keys = {{"filters", 1}, {"size", 1}, {"activation", "linear"}},
                                   .inputs = {map},
                                   .tensors = {{"weights", std::vector<float>(output.c)}, {"bias", {0.5F}}}});
    return imported.add({.name = "route", .inputs = {half, map}});
  }

  void normalize(NetworkSpec& spec, Shape input, bool is_yolox) {
    const std::string name =
        options_.normalization.empty() ? usual_normalization(file_, spec, input, is_yolox) : options_.normalization;
    const Normalization& how = kMeanings[std::ranges::find(kNormalizations, name) - kNormalizations.begin()];
    normalize_input(spec, input, how);
    const std::string meaning = input.c == 3 ? how.meaning : formatted("values{}", how.meaning + 3);
    if (options_.normalization.empty() && !is_ours_ && !file_.metadata.contains("task"))
      assume(formatted("to expect {} (--normalization {})", meaning, name));
    spec.net.origin.above =
        formatted("# Imported from ONNX. The graph took {}; this network takes values from 0 to 1.\n\n", meaning);
  }

  void prepare_for_row(NetworkSpec& spec) {
    // torchvision and timm keep 224 pixels of 256, and the YOLO families all of the shorter side.
    float crop = is_imagenet_ ? 0.875F : 0;
    if (file_.metadata.contains("stride")) crop = 1;
    if (!options_.crop && !file_.metadata.contains("task"))
      assume(crop > 0 ? formatted("to see the middle of a photo (--crop {})", crop)
                      : "to see the whole photo (--crop 0)");
    // PIL smooths a photo as it shrinks it. The yolov5 repository uses OpenCV, which does not.
    spec.net.set({{"interpolation", is_yolov5_classifier(file_, spec) ? "linear" : "smooth"},
                  {"center_crop", options_.crop.value_or(crop)}});
  }

  void prepare_for_boxes(NetworkSpec& spec, const ImportedHeads& heads) {
    spec.net.set({{"interpolation", "linear"},
                  {"letter_box", 1},
                  {"letter_box_fill", 114},
                  {"letter_box_trim", 32},
                  {"letter_box_place", heads.has_objectness ? "top_left" : "center"}});
    for (Section& layer : spec.layers) {
      if (layer.name == "anchor_free" && !heads.has_objectness) layer.set({{"nms_overlap", 0.7}});  // Ultralytics'
    }
    const std::vector<std::string_view> coco = split(kCocoNames, ",");
    if (!model_.names.empty() || !heads.has_objectness || heads.classes != std::ssize(coco)) return;
    model_.names = {coco.begin(), coco.end()};
    if (!options_.has_classes) assume("to have COCO's classes (--names)");
  }

  void select_as(NetworkSpec& spec, const Selection& selection) {
    for (Section& layer : spec.layers) {
      if (layer.name == "anchor_free")
        layer.set({{"nms_overlap", selection.overlap}, {"multi_label", selection.multi_label}});
    }
    if (selection.threshold) model_.threshold = clamped(*selection.threshold, 0.0F, 1.0F);
    if (selection.across_classes)
      assume("to let boxes of different classes overlap, which its own NMS does not (--agnostic)");
  }

  // An export of ours that has been edited still says how to prepare a picture and suppress boxes.
  void prepare_as_recorded(NetworkSpec& spec) const {
    for (const char* key :
         {"letter_box", "letter_box_fill", "letter_box_place", "letter_box_trim", "center_crop", "interpolation"}) {
      if (file_.metadata.contains(key)) spec.net.set({{key, entry(file_, key)}});
    }
    if (options_.crop) spec.net.set({{"center_crop", *options_.crop}});
    // The graph has no loss at its end to say whether its outputs are numbers.
    if (options_.outputs.empty() && file_.metadata.contains("cfg") && !spec.layers.back().has("classes"))
      spec.net.set(
          {{"task",
            kTaskWords[static_cast<size_t>(Blueprint(NetworkSpec::parse(entry(file_, "cfg"), "its cfg")).task())]}});
    for (Section& layer : spec.layers) {
      if (!layer.has("classes")) continue;
      if (file_.metadata.contains("nms_threshold")) layer.set({{"nms_overlap", entry(file_, "nms_threshold")}});
      if (entry(file_, "nms_merge") == "1") layer.set({{"nms_merge", 1}});
      if (layer.name == "anchor_free" && entry(file_, "best_class_only") == "0") layer.set({{"multi_label", 1}});
    }
  }

  // YOLOX's two smallest models were trained at 416, and the rest of its family and Ultralytics' at 640.
  void settle_size(NetworkSpec& spec, Shape input, const ImportedHeads& heads) {
    constexpr size_t kWeightsOfTiny = 6'000'000;
    const Integers& sides = file_.inputs.begin()->second;
    const bool is_free =
        std::min(sides[2], sides[3]) <= 0 && options_.size.width == 0 && listed(file_, "imgsz").empty();
    size_t weights = 0;
    for (const Section& layer : spec.layers)
      weights += layer.tensors.contains("weights") ? layer.tensors.at("weights").size() : 0;
    if (is_free && std::max(sides[2], sides[3]) <= 0 && !heads.layers.empty())
      input.w = input.h = heads.has_objectness && weights < kWeightsOfTiny ? 416 : 640;
    if (is_free) assume(formatted("to work at {0}x{1} (--size {0}x{1})", input.w, input.h));
    spec.net.set({{"width", input.w}, {"height", input.h}, {"channels", input.c}});
  }

  bool is_ours() const { return is_ours_; }

 private:
  void assume(const std::string& what) { model_.assumed += (model_.assumed.empty() ? "is taken " : ", and ") + what; }

  const OnnxFile& file_;
  const ImportOptions& options_;
  ImportedModel& model_;
  bool is_ours_, is_imagenet_ = false;
};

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

void import_graph(const OnnxFile& file, const ImportOptions& options, ImportedModel& model) {
  constexpr int kLeastOpset = 11;
  if (file.opset < kLeastOpset) fail(ErrorKind::weights, {}, "has opset {}, from before {}", file.opset, kLeastOpset);
  const Shape input = input_of(file, options.size);
  const GraphStructure structure = structure_of(file);
  ImportedLayers imported = import_layers(file, structure, input);
  NetworkSpec& spec = imported.spec;
  if (imported.scores == kNetworkInput || structure.selection) imported.scores.reset();
  const ImportedHeads heads = imported.scores ? ImportedHeads() : import_heads(imported);
  if (!imported.scores && heads.layers.empty()) {
    const auto last =
        std::ranges::find_if(file.nodes, [&](const OnnxNode& node) { return node.outputs[0] == file.outputs.back(); });
    fail(ErrorKind::weights, {}, "its output '{}'{} is neither a row or a map of scores, nor boxes that we can decode",
         file.outputs.back(),
         last != file.nodes.end() ? formatted(", from node '{}', a {},", last->name, last->op) : "");
  }
  const bool is_row = imported.scores && imported.shapes[*imported.scores].pixels() == input.n;
  if ((!imported.scores && !options.outputs.empty()) || (!is_row && options.crop))
    fail(ErrorKind::argument, {},
         "--crop is for a file that gives a row of outputs, and --outputs for a row or a map; leave them out");
  Family family(file, options, model);
  std::vector<int> ends = heads.layers;
  if (heads.outlines) ends.push_back(*heads.outlines);
  if (imported.scores)
    ends = {is_row ? family.end_row(imported, *imported.scores) : family.end_map(imported, *imported.scores)};
  simplify(spec, ends);
  const bool anchor_free = spec.layers.back().name == "anchor_free";
  family.normalize(spec, input, /*is_yolox=*/anchor_free && heads.has_objectness);
  family.settle_size(spec, input, heads);
  if (family.is_ours()) {
    family.prepare_as_recorded(spec);
  } else if (is_row) {
    family.prepare_for_row(spec);
  } else if (imported.scores) {
    spec.net.set({{"interpolation", "smooth"}});
  } else if (anchor_free) {
    family.prepare_for_boxes(spec, heads);
  }
  if (structure.selection) family.select_as(spec, *structure.selection);
  model.spec = routed(std::move(spec));
}

}  // namespace

ImportedModel import_onnx(const OnnxFile& file, const std::string& path, const ImportOptions& options) {
  ImportedModel model;
  try {
    model.names = listed(file, "names");
    if (const std::optional<double> threshold = parse_number(entry(file, "threshold")))
      model.threshold = static_cast<float>(clamped(*threshold, 0.0, 1.0));
    const auto side = [&](const char* key) {
      return static_cast<int>(clamped<double>(parse_number(entry(file, key)).value_or(0), 0, kMaxSide));
    };
    model.sought_class = entry(file, "sought_class") == "0" ? 0 : 1;
    model.photo_size = {.width = side("photo_width"), .height = side("photo_height")};
    if (entry(file, "graph_checksum") == file.graph_checksum && file.metadata.contains("cfg") &&
        options.normalization.empty() && options.outputs.empty()) {
      model.spec = own_export(file, path);
      if (options.crop) model.spec.net.set({{"center_crop", *options.crop}});
    } else {
      import_graph(file, options, model);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::weights && error.kind() != ErrorKind::cfg) throw;
    fail(ErrorKind::weights, {path},
         "{}. dusknet imports networks in float32 or float16: YOLOX, YOLOv5u, YOLOv8, YOLO11 and YOLO26 detectors, "
         "with outlines or without; "
         "classifiers such as ResNet, MobileNet, EfficientNet and ConvNeXt; U-Nets; and its own exports",
         error.what());
  }
  return model;
}

}  // namespace dusknet
