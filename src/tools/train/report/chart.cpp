#include "tools/train/report/chart.h"

#include <algorithm>
#include <cmath>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "tools/formats/escaping.h"

namespace dusknet {
namespace {

constexpr double kLeft = 64;
constexpr int kMostPoints = 240;

struct Panel {
  double top, bottom, right = 770;  // in the picture
  double first, last;               // the range along x
  double low = 0, high = 1;         // and along y
  bool logarithmic = false;

  double x(double place) const { return kLeft + (right - kLeft) * (place - first) / (last - first); }
  double y(double value) const {
    value = clamped(value, low, high);
    return bottom -
           (bottom - top) * (logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low));
  }
};

std::string text(double x, double y, const char* anchor, const std::string& words, const char* colour = "#555") {
  return formatted("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y, anchor, colour,
                   html_escaped(words));
}

// The least of 1, 2, 5, 10, 20 and so on that is at least `value`.
double round_number(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)));
  return unit * (value <= unit ? 1 : value <= 2 * unit ? 2 : value <= 5 * unit ? 5 : 10);
}

std::string grid(const Panel& panel, double least_stride = 1) {
  std::string svg;
  const double rise = !panel.logarithmic ? round_number((panel.high - panel.low) / 6) : 0;
  const double growth = panel.high > 1e4 * panel.low ? 10 : 1.5;
  for (double value = panel.low; value <= panel.high * 1.001;) {
    svg += formatted("<path d='M{} {:.1f}H{}' stroke='#e4e4e4'/>", kLeft, panel.y(value), panel.right);
    svg += text(kLeft - 8, panel.y(value) + 4, "end", formatted("{:g}", value));
    value = panel.logarithmic ? round_number(value * growth * 0.99) : value + rise;
  }
  const double stride = round_number(std::max(least_stride, (panel.last - panel.first) / 10));
  for (double i = std::ceil(panel.first / stride); i * stride <= panel.last;) {
    const double step = stride * i++;
    svg += formatted("<path d='M{:.1f} {}V{}' stroke='#e4e4e4'/>", panel.x(step), panel.top, panel.bottom);
    svg += text(panel.x(step), panel.bottom + 17, "middle", formatted("{:.10g}", step));
  }
  return svg;
}

std::string curve(const Panel& panel, const Series& series, double width) {
  std::string points;
  for (const Datum& point : series.points)
    points += formatted("{:.1f},{:.1f} ", panel.x(point.place), panel.y(point.value));
  return formatted("<polyline points='{}' fill='none' stroke='{}' stroke-width='{}' stroke-linejoin='round'/>\n",
                   points, series.colour, width);
}

std::string loss_panel(const std::vector<StepRecord>& records, bool detector, Panel panel) {
  std::vector<Series> all{{"loss", "#1f5fbf"}, {"box", "#e08a1e"}, {"objectness", "#8e5bb5"}, {"class", "#d1495b"}};
  all.resize(detector ? 4 : 1);
  const size_t run = divide_up<size_t>(records.size(), kMostPoints);  // steps averaged into a point
  double least = 1e30, most = 1e-30;
  for (size_t first = 0; first < records.size(); first += run) {
    const size_t end = std::min(first + run, records.size());
    Loss mean;
    for (size_t i = first; i < end; ++i) mean.add(records[i].loss, 1 / static_cast<double>(end - first));
    const double values[] = {mean.total(), mean.box, mean.objectness, mean.classes};
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].points.push_back({static_cast<double>(records[end - 1].step), values[i]});
      least = std::min(least, values[i]);
      most = std::max(most, values[i]);
    }
  }
  panel.high = round_number(most);
  panel.low = round_number(std::max(least, most / 1e6) / 2.5);
  std::string svg = grid(panel);
  double legend = kLeft;
  for (const Series& series : all) {
    svg += curve(panel, series, &series == all.data() ? 2 : 1);
    svg += text(legend, panel.top - 12, "start", formatted("{} {:.3g}", series.name, series.points.back().value),
                series.colour);
    legend += 140;
  }
  return svg;
}

std::string score_panel(const Series& scores, Panel panel) {
  const Datum best = std::ranges::max(scores.points, {}, &Datum::value);
  panel.low = std::min(0.8, std::floor(5 * std::ranges::min(scores.points, {}, &Datum::value).value) / 5);
  std::string svg = grid(panel) + curve(panel, scores, 2);
  for (const Datum& point : scores.points) {
    svg += formatted("<circle cx='{:.1f}' cy='{:.1f}' r='{}' fill='{}'/>", panel.x(point.place), panel.y(point.value),
                     point.place == best.place ? 5 : 2.5, scores.colour);
  }
  const std::string title = formatted("validation {} {:.3f}; highest {:.3f} at step {:.0f}", scores.name,
                                      scores.points.back().value, best.value, best.place);
  return svg + text(kLeft, panel.top - 12, "start", title, scores.colour);
}

std::string picture(const std::string& content, double height) {
  return formatted(
      "<svg xmlns='http://www.w3.org/2000/svg' width='800' height='{0}' viewBox='0 0 800 {0}' font-family='sans-serif' "
      "font-size='13'>\n<rect width='800' height='{0}' fill='white'/>\n{1}</svg>\n",
      height, content);
}

}  // namespace

std::string chart_svg(const std::vector<StepRecord>& records) {
  const bool detector = records.back().metric.has_loss_parts;
  Series scores{records.back().metric.name, "#1b8a5a"};
  for (const StepRecord& record : records) {
    if (record.score) scores.points.push_back({static_cast<double>(record.step), *record.score});
  }
  const double first = records.front().step - 1, last = std::max<double>(records.back().step, first + 1),
               height = scores.points.empty() ? 370 : 610;
  std::string svg =
      loss_panel(records, detector, {.top = 36, .bottom = 320, .first = first, .last = last, .logarithmic = true});
  if (!scores.points.empty()) svg += score_panel(scores, {.top = 384, .bottom = 560, .first = first, .last = last});
  return picture(svg + text(417, height - 12, "middle", "step"), height);
}

std::string precision_svg(const std::vector<Series>& curves) {
  const Panel panel{.top = 36, .bottom = 350, .right = 504, .first = 0, .last = 1};
  std::string svg =
      grid(panel, 0.2) + text(kLeft, panel.top - 12, "start", "precision") + text(284, 388, "middle", "recall");
  for (double line = panel.top; const Series& series : curves)
    svg += curve(panel, series, &series == curves.data() ? 3 : 1.5) +
           text(530, line += 20, "start", series.name, series.colour);
  return picture(svg, 400);
}

}  // namespace dusknet
