#include "engine/layers/table.h"

#include <algorithm>

#include "engine/core/text.h"

namespace dusknet {
namespace {

struct Entry {
  std::string_view name, alias;
  MakeLayer* make;
};

constexpr Entry kTable[] = {
    {"activation", "", make_activation},
    {"anchor_free", "", make_anchor_free},
    {"attention", "", make_attention},
    {"avgpool", "avg", make_avgpool},
    {"batchnorm", "", make_batchnorm},
    {"cells", "", make_cells},
    {"connected", "conn", make_connected},
    {"convolutional", "conv", make_convolutional},
    {"cost", "", make_cost},
    {"crop", "", make_crop},
    {"deconvolutional", "deconv", make_deconvolutional},
    {"dropout", "", make_dropout},
    {"empty", "silence", make_empty},
    {"gaussian_yolo", "", make_gaussian_yolo},
    {"layernorm", "", make_layernorm},
    {"local_avgpool", "local_avg", make_local_avgpool},
    {"maxpool", "max", make_maxpool},
    {"outlines", "", make_outlines},
    {"padding", "", make_padding},
    {"region", "", make_region},
    {"reorg", "", make_reorg},
    {"reorg3d", "", make_reorg3d},
    {"route", "", make_route},
    {"sam", "", make_sam},
    {"scale_channels", "", make_scale_channels},
    {"shortcut", "", make_shortcut},
    {"softmax", "soft", make_softmax},
    {"tokens", "", make_tokens},
    {"upsample", "", make_upsample},
    {"yolo", "", make_yolo},
};

// Darknet has these, so they are not slips of the pen.
constexpr std::string_view kUnsupported[] = {
    "rnn",           "gru",   "lstm",        "crnn",     "conv_lstm",    "history",
    "detection",     "local", "contrastive", "implicit", "implicit_add", "implicit_mul",
    "normalization", "lrn",   "logistic",    "l2norm",   "iseg"};

}  // namespace

std::vector<std::string_view> layer_kinds() {
  std::vector<std::string_view> names;
  for (const Entry& entry : kTable) names.push_back(entry.name);
  return names;
}

std::unique_ptr<Layer> make_lone_layer(const Section& section) {
  KeyLog log;
  const std::string no_file;
  return make_layer({.section = section, .keys = Keys(section, no_file, log), .number = 0});
}

std::unique_ptr<Layer> make_layer(const LayerSource& source, const CustomLayers& custom) {
  const std::string name = lowered(source.section.name);
  const Place place = source.keys.place("");
  const auto* const built_in = std::ranges::find_if(
      kTable, [&](const Entry& entry) { return !name.empty() && (name == entry.name || name == entry.alias); });
  const auto own = std::ranges::find_if(custom, [&](const auto& entry) { return lowered(entry.first) == name; });
  if (own != custom.end() && built_in != std::end(kTable))
    fail(ErrorKind::cfg, place, "it is built in, so give your own layer another name");
  if (own != custom.end() || built_in != std::end(kTable)) {
    std::unique_ptr<Layer> layer = own != custom.end() ? make_custom(source, own->second) : built_in->make(source);
    layer->kind = own != custom.end() ? name : built_in->name;
    layer->place = place;
    return layer;
  }
  if (std::ranges::count(kUnsupported, name) > 0) fail(ErrorKind::cfg, place, "this kind of layer is not supported");
  if (name == "net" || name == "network") fail(ErrorKind::cfg, place, "it may stand only once, at the top");
  std::vector<std::string_view> known = layer_kinds();
  for (const auto& entry : custom) known.emplace_back(entry.first);
  const std::string hint = suggestion(name, known);
  fail(ErrorKind::cfg, place, "there is no such section{}",
       hint.empty() ? "; if it is a layer of your own, a program must give it in the option 'layers'" : hint);
}

}  // namespace dusknet
