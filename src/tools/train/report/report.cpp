#include "tools/train/report/report.h"

#include <algorithm>
#include <numeric>

#include "engine/core/text.h"
#include "tools/formats/escaping.h"
#include "tools/train/report/chart.h"
#include "tools/train/report/mistake_crops.h"

namespace dusknet {
namespace {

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
  constexpr const char* kCurveColours[] = {"#1f5fbf", "#e08a1e", "#1b8a5a", "#d1495b", "#8e5bb5",
                                           "#8c564b", "#e377c2", "#17becf", "#a0a020", "#7f7f7f"};
  const std::vector<int> present = weakest_classes(assessment, SIZE_MAX);
  std::vector<Series> curves{
      {.name = present.size() > std::size(kCurveColours) ? "mean of all; below, the weakest" : "mean of all",
       .colour = "#222"}};
  for (const int id : present) {
    Series own{.name = data.names[id], .colour = kCurveColours[(curves.size() - 1) % std::size(kCurveColours)]};
    const std::vector<float>& precisions = assessment.scores.classes[id].curve;
    curves[0].points.resize(precisions.size());
    for (size_t i = 0; i < precisions.size(); ++i) {
      own.points.push_back({.place = static_cast<double>(i) / 100, .value = precisions[i]});
      curves[0].points[i] = {.place = own.points[i].place,
                             .value = curves[0].points[i].value + precisions[i] / static_cast<double>(present.size())};
    }
    if (curves.size() <= std::size(kCurveColours)) curves.push_back(own);
  }
  return precision_svg(curves);
}

std::string class_table(const Assessment& assessment, const Dataset& data) {
  const bool detector = assessment.threshold.has_value();
  const std::vector<int> trained = data.train.class_counts(data.classes(), data.task());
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

std::string size_table(const Assessment& assessment) {
  std::string html = "<table><tr><th>side, in the network's input<th>objects<th>found\n";
  for (size_t i = 0; i < assessment.sizes.size(); ++i) {
    const auto [truths, found] = assessment.sizes[i];
    const std::string range =
        i < Assessment::kSizeLimits.size() ? formatted("under {} pixels", Assessment::kSizeLimits[i]) : "larger";
    if (truths > 0) html += formatted("<tr><th>{}<td>{}<td>{:.0f}%\n", range, truths, 100.0 * found / truths);
  }
  return html + "</table>\n";
}

}  // namespace

std::optional<Review> review_of_mistakes(Engine& engine, const Dataset& data, const FinishedRun& run,
                                         const std::function<bool()>& should_stop) {
  constexpr int kCropsOfAKind = 12;
  const std::optional<Assessment> assessment = assess(engine, run.kept, data, should_stop);
  if (!assessment) return std::nullopt;
  std::string html = "<h2>Precision against recall</h2>\n" + recall_chart(*assessment, data);
  html += "<h2>Classes</h2>\n" + class_table(*assessment, data);
  html += "<h2>Confusions</h2>\n" + confusion_table(*assessment, data);
  if (assessment->threshold) html += "<h2>Objects by size</h2>\n" + size_table(*assessment);
  html += "<h2>Mistakes</h2>\n" + crops_html(assessment->mistakes, data.valid, data.names, kCropsOfAKind);
  return Review{.headline = assessment->headline,
                .verdict = verdict_on(*assessment, data, run),
                .sections = html,
                .threshold = assessment->threshold,
                .sought_class = assessment->sought_class};
}

std::string report_html(const std::string& title, const std::vector<StepRecord>& history, const Review& review,
                        const Dataset& data, const FinishedRun& run) {
  std::string html =
      page_start(title + ": training report") + formatted("<p class='headline'>{}</p>", html_escaped(review.headline));
  if (!review.verdict.empty()) html += formatted("<p class='verdict'>{}</p>", html_escaped(review.verdict));
  html += formatted("<p>Training {}. {}</p>\n", html_escaped(data.summary()), data.near_copies_note());
  if (!history.empty())
    html += formatted("<h2>Training: {:.1f} epochs, or {} steps, in {:.0f} s</h2>\n{}", run.epochs, history.back().step,
                      history.back().seconds, chart_svg(history));
  return html + review.sections + "</html>\n";
}

}  // namespace dusknet
