// How a picture becomes a network's input. The cfg says it, so that no caller has to know.
#pragma once

namespace dusknet {

enum class Fit { stretch, letterbox, centre_crop };

// Both are bilinear, with no antialiasing. Darknet keeps the corner pixels on each other. `linear` lines up the
// pictures' outer edges and samples at pixel centres, as OpenCV, PyTorch and our own training do.
enum class Interpolation { darknet, linear };

struct Preparation {
  Fit fit = Fit::stretch;
  Interpolation interpolation = Interpolation::darknet;
  float fill = 0.5F;      // around a letterboxed picture, from 0 to 1
  bool top_left = false;  // where that lies, if not in the middle
  float crop_share = 1;   // of the shorter side, that a centre crop shows
};

}  // namespace dusknet
