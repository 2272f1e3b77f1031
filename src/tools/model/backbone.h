// Pretrained weights that are named as hf:OWNER/NAME.
#pragma once

#include <vector>

#include "tools/model/download.h"

namespace dusknet {

constexpr const char* kSmallBackbone = "hf:timm/mobilenetv4_conv_small.e2400_r224_in1k";
constexpr const char* kMediumBackbone = "hf:timm/efficientnet_lite0.ra_in1k";

struct Backbone {
  std::string weights;                 // a safetensors file
  std::vector<float> mean, deviation;  // that it expects each channel to be normalised by
};

// The two above are pinned by revision and hash. Any other is taken as it is now, with its config.json.
Backbone fetch_backbone(const std::string& name, const Downloader& downloader);

}  // namespace dusknet
