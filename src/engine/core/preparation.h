#pragma once

#include <algorithm>
#include <bitset>
#include <utility>
#include <vector>

#include "dusknet/results.h"
#include "engine/core/tensor.h"

namespace dusknet {

// How a picture becomes a network's input. The cfg says it, so that no caller has to know.

enum class Fit { stretch, letterbox, centre_crop };

// All are bilinear. Darknet keeps the corner pixels on each other. `linear` lines up the pictures' outer edges and
// samples at pixel centres, as OpenCV, PyTorch and our own training do. `smooth` does that too, and in shrinking it
// averages all the pixels that a cell covers, as PIL does.
enum class Interpolation { darknet, linear, smooth };

struct Preparation {
  Fit fit = Fit::stretch;
  Interpolation interpolation = Interpolation::darknet;
  float fill = 0.5F;      // around a letterboxed picture, from 0 to 1
  bool top_left = false;  // where that lies, if not in the middle
  float crop_share = 1;   // of the shorter side, that a centre crop shows
  int trim = 0;           // if positive, a letterbox's padding is left out in steps of so many pixels
};

using ClassSet = std::bitset<1024>;  // later classes are in no set

// docs/cfg.md describes each, under the key of its name.
struct Augmentation {
  Preparation preparation;  // that prediction will use
  bool flip = false, flip_when_safe = false, mixup = false, cutmix = false, mosaic = false;
  float hue = 0, saturation = 1, exposure = 1;

  // For classifiers.
  float angle = 0, aspect = 1, label_smoothing = 0;
  float min_crop = 1, max_crop = 1;  // the range of an image's shorter side, as multiples of the network's width

  // For detectors.
  float jitter = 0, resize = 1, min_visible = 0;
  Size window;                   // of a sample, if that is a part of the network's input; or else 0x0
  Size input;                    // that a photo is fitted to in prediction
  bool whole_photos = false;     // this step shows them in place of windows
  ClassSet safe_to_mirror = {};  // under flip_when_safe, as far as the run has found out

  bool may_mirror(const std::vector<Label>& truths) const {
    const auto is_safe = [&](const Label& truth) {
      return std::cmp_less(truth.class_id, safe_to_mirror.size()) && safe_to_mirror[truth.class_id];
    };
    return flip || (safe_to_mirror.any() && std::ranges::all_of(truths, is_safe));
  }
};

// A value for each of the network's outputs, as numbers and masks are.
inline bool has_dense_targets(TaskKind task) { return task == TaskKind::regress || task == TaskKind::segment; }

}  // namespace dusknet
