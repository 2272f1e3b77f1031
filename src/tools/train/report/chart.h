// Charts, as SVG.
#pragma once

#include "tools/train/report/history.h"

namespace dusknet {

struct Datum {
  double place, value;
};

struct Series {
  std::string name;
  const char* colour;
  std::vector<Datum> points = {};
};

// Loss on a logarithmic scale above, and the validation score below, over the same steps. There must be a record.
std::string chart_svg(const std::vector<StepRecord>& records);
// Precision against recall. The first curve is the boldest.
std::string precision_svg(const std::vector<Series>& curves);

}  // namespace dusknet
