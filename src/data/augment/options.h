#pragma once

#include "core/preparation.h"

namespace dusknet {

// docs/cfg.md describes each, under the key of its name.
struct Augmentation {
  Preparation preparation;  // that prediction will use
  bool flip = false, mixup = false, cutmix = false, mosaic = false;
  float hue = 0, saturation = 1, exposure = 1;

  // For classifiers.
  float angle = 0, aspect = 1, label_smoothing = 0;
  float min_crop = 1, max_crop = 1;  // the range of an image's shorter side, as multiples of the network's width

  // For detectors.
  float jitter = 0, resize = 1, min_visible = 0;
};

}  // namespace dusknet
