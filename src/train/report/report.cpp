#include "train/report/report.h"

#include <algorithm>
#include <numeric>

#include "core/platform/path.h"
#include "core/text.h"
#include "train/report/chart.h"
#include "vision/drawing.h"
#include "vision/resample.h"
#include "vision/stb.h"

namespace dusknet {
namespace {

constexpr const char* kStyle =
    "body{font:15px/1.4 sans-serif;color:#222;background:#fff;max-width:1000px;margin:2em auto;padding:0 1em}"
    "svg{max-width:100%;height:auto}h2{margin-top:1.6em}.headline{font-size:1.3em}.wide{overflow-x:auto}"
    "table{border-collapse:collapse}td,th{padding:3px 10px;text-align:right;border-bottom:1px solid #e4e4e4}"
    "th:first-child{text-align:left}.matrix td,.matrix th{padding:3px 5px;font-size:12px}.matrix td{text-align:center}"
    ".matrix thead th+th{writing-mode:vertical-rl;transform:rotate(180deg);text-align:left}"
    ".pictures{display:grid;grid-template-columns:repeat(auto-fill,minmax(300px,1fr));gap:12px}"
    "figure{margin:0}figcaption{font-size:13px;overflow-wrap:anywhere}figure svg{width:100%}figure "
    "rect{fill:none;stroke-width:2}"
    "figure text{font:bold 14px sans-serif;stroke:#000;stroke-width:3;paint-order:stroke}";

// Up to `most` of the classes that have truths, the weakest first.
std::vector<int> weakest_classes(const Assessment& assessment, size_t most) {
  const auto& classes = assessment.scores.classes;
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(classes); ++id) {
    if (classes[id].truths > 0) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, {}, [&](int id) { return classes[id].ap50; });
  ids.resize(std::min(ids.size(), most));
  return ids;
}

std::string recall_chart(const Assessment& assessment, const Dataset& data) {
  constexpr const char* kColours[] = {"#1f5fbf", "#e08a1e", "#1b8a5a", "#d1495b", "#8e5bb5",
                                      "#8c564b", "#e377c2", "#17becf", "#a0a020", "#7f7f7f"};
  const std::vector<int> present = weakest_classes(assessment, SIZE_MAX);
  std::vector<Series> curves{
      {.name = present.size() > std::size(kColours) ? "mean of all; below, the weakest" : "mean of all",
       .colour = "#222"}};
  for (const int id : present) {
    Series own{.name = data.names[id], .colour = kColours[(curves.size() - 1) % std::size(kColours)]};
    const std::vector<float>& precisions = assessment.scores.classes[id].curve;
    curves[0].points.resize(precisions.size());
    for (size_t i = 0; i < precisions.size(); ++i) {
      own.points.push_back({.place = static_cast<double>(i) / 100, .value = precisions[i]});
      curves[0].points[i] = {.place = own.points[i].place,
                             .value = curves[0].points[i].value + precisions[i] / static_cast<double>(present.size())};
    }
    if (curves.size() <= std::size(kColours)) curves.push_back(own);
  }
  return precision_svg(curves);
}

std::string class_table(const Assessment& assessment, const Dataset& data) {
  const bool detector = assessment.threshold.has_value();
  const std::vector<int> trained = data.train.class_counts(data.classes(), detector);
  std::string html = formatted("<table><tr><th>class<th>training<th>validation<th>precision<th>recall{}\n",
                               detector ? "<th>ap50<th>ap50_95" : "");
  for (int id = 0; id < data.classes(); ++id) {
    const DetectionScores::OfClass &all = assessment.scores.classes[id], &reported = assessment.reported.classes[id];
    html += formatted("<tr><th>{}<td>{}<td>{}", html_escaped(data.names[id]), trained[id], all.truths);
    if (all.truths > 0) html += formatted("<td>{:.3f}<td>{:.3f}", reported.precision(), reported.recall());
    if (all.truths > 0 && detector) html += formatted("<td>{:.3f}<td>{:.3f}", all.ap50, all.ap50_95);
    html += '\n';
  }
  return html + (detector ? "</table><p>Precision and recall are at the suggested threshold.</p>\n" : "</table>\n");
}

std::string confusion_table(const Assessment& assessment, const Dataset& data) {
  constexpr int kMostClasses = 40;
  std::vector<int> ids(data.classes());
  std::iota(ids.begin(), ids.end(), 0);
  if (data.classes() > kMostClasses) ids = weakest_classes(assessment, kMostClasses);
  if (assessment.threshold) ids.push_back(kNoObject);
  const auto name = [&](int id) { return id == kNoObject ? "<i>nothing</i>" : html_escaped(data.names[id]); };
  const auto count = [&](int truth, int predicted) {
    const auto found = assessment.confusions.find({truth, predicted});
    return found == assessment.confusions.end() ? 0 : found->second;
  };
  std::string html = formatted(
      "<p>Each row is a true class, and each column what it was taken for.{}</p><div class='wide'><table "
      "class='matrix'><thead><tr><th>",
      data.classes() > kMostClasses ? " Only the weakest classes are shown." : "");
  for (const int id : ids) html += "<th>" + name(id);
  html += "</thead>\n";
  for (const int truth : ids) {
    double total = 0;
    for (const int predicted : ids) total += count(truth, predicted);
    html += "<tr><th>" + name(truth);
    for (const int predicted : ids) {
      const int times = count(truth, predicted);
      html += times == 0 ? "<td>"
                         : formatted("<td style='background:rgba({},{:.2f})'>{}",
                                     truth == predicted ? "27,138,90" : "209,73,91", 0.1 + 0.6 * times / total, times);
    }
    html += '\n';
  }
  return html + "</table></div>\n";
}

std::string figure(const Assessment::Picture& picture, const Dataset& data) {
  constexpr double kSide = 480;
  const Example& example = data.valid.examples[picture.example];
  const std::shared_ptr<const Bitmap> image = data.valid.image(picture.example);
  const double zoom = kSide / std::max(image->width, image->height), width = zoom * image->width,
               height = zoom * image->height;
  const auto pixels = [&](double side) { return std::max(1, static_cast<int>(side / std::max(zoom, 1.0))); };
  const Shape shape{1, 3, pixels(height), pixels(width)};
  std::vector<float> values(shape.count());
  fit_image(*image, {.fit = Fit::stretch}, dense_view(shape, values.data()));
  std::string html = formatted(
      "<figure><svg viewBox='0 0 {0:.0f} {1:.0f}'><image width='{0:.0f}' height='{1:.0f}' "
      "href='data:image/jpeg;base64,{2}'/>\n",
      width, height, base64(stb::encode(to_bitmap(dense_view(shape, values.data()), 0), stb::Encoding::jpeg)));
  const auto draw = [&](const Box& box, const std::string& label, bool truth) {
    const Edges sides = edges(clipped(box));
    html += formatted(
        "<rect x='{0:.0f}' y='{1:.0f}' width='{2:.0f}' height='{3:.0f}' stroke='{4}' stroke-dasharray='{5}'/><text "
        "x='{0:.0f}' dx='3' y='{6:.0f}' fill='{4}'>{7}</text>\n",
        sides.left * width, sides.top * height, std::max(sides.width(), 0.0F) * width,
        std::max(sides.height(), 0.0F) * height, truth ? "#4f6" : "#f6f", truth ? "6 4" : "none",
        truth ? sides.bottom * height - 4 : sides.top * height + 14, html_escaped(label));
  };
  std::string caption = formatted("{:.0f} wrong", picture.faults);
  if (data.task() == Task::detect) {
    for (const Label& truth : example.truths) draw(truth.box, data.names[truth.class_id], true);
    for (const Detection& object : picture.objects)
      draw(object.box, formatted("{} {:.2f}", data.names[object.class_id], object.score), false);
  } else {
    caption = formatted("{}, taken for {} at {:.2f}", data.names[example.class_id],
                        data.names[picture.objects[0].class_id], picture.objects[0].score);
  }
  const std::string name = example.path.empty() ? std::to_string(example.row) : Path(example.path).filename().string();
  return html +
         formatted("</svg><figcaption>{}: {}</figcaption></figure>\n", html_escaped(name), html_escaped(caption));
}

}  // namespace

std::string report_html(const std::string& title, const std::vector<StepRecord>& history, const Assessment& assessment,
                        const Dataset& data) {
  std::string html = formatted(
      "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'><meta name='viewport' content='width=device-width'>"
      "<title>{0}: training report</title><style>{1}</style>\n<h1>{0}</h1><p class='headline'>{2}</p><p>Training "
      "{3}.</p>\n",
      html_escaped(title), kStyle,
      data.valid.size() > 0 ? assessment.headline() : "There is no validation set, so there are no scores.",
      html_escaped(data.summary()));
  if (!history.empty())
    html += formatted("<h2>Training: {} steps in {:.0f} s</h2>\n{}", history.back().step, history.back().seconds,
                      chart_svg(history));
  if (data.valid.size() == 0) return html + "</html>\n";
  html += "<h2>Precision against recall</h2>\n" + recall_chart(assessment, data);
  html += "<h2>Classes</h2>\n" + class_table(assessment, data);
  html += "<h2>Confusions</h2>\n" + confusion_table(assessment, data);
  html += "<h2>The worst validation pictures</h2>\n<p>";
  html += assessment.worst.empty() ? "No picture has a mistake."
          : assessment.threshold   ? "Truths are dashed and green, and detections are solid and magenta. Many mistakes "
                                     "turn out to be in the labels."
                                   : "The most confident mistakes come first.";
  html += "</p><div class='pictures'>\n";
  for (const Assessment::Picture& picture : assessment.worst) html += figure(picture, data);
  return html + "</div></html>\n";
}

}  // namespace dusknet
