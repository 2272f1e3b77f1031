#include "tools/vision/metrics.h"

#include <algorithm>
#include <numeric>

#include "tools/vision/outline.h"

namespace dusknet {
namespace {

constexpr int kCocoLevels = 10, kCocoPoints = 101;

// `hits` says for each detection, best first, whether it is a true positive.
double average_precision(const std::vector<bool>& hits, int truths, int points, std::vector<float>* curve = nullptr) {
  if (truths == 0) return 0;
  std::vector<double> precisions;  // at each true positive, and then the best from there on
  for (size_t rank = 0; rank < hits.size(); ++rank) {
    if (hits[rank]) precisions.push_back(static_cast<double>(precisions.size() + 1) / static_cast<double>(rank + 1));
  }
  for (size_t i = precisions.size(); i > 1; --i) precisions[i - 2] = std::max(precisions[i - 2], precisions[i - 1]);
  double sum = 0;
  if (points == 0) {
    for (const double precision : precisions) sum += precision;
    return sum / truths;
  }
  size_t i = 0;
  for (int point = 0; point < points; ++point) {
    const double recall = point * (1.0 / (points - 1));  // rounded as COCO's tools round it
    while (i < precisions.size() && static_cast<double>(i + 1) / truths < recall) ++i;
    if (i < precisions.size()) sum += precisions[i];
    if (curve != nullptr) curve->push_back(i < precisions.size() ? static_cast<float>(precisions[i]) : 0);
  }
  return sum / points;
}

}  // namespace

float overlap_with_ignored(const Detection& detection, const std::vector<IgnoredBox>& ignored) {
  const Box box = clipped(detection.box);
  float most = 0;
  for (const IgnoredBox& other : ignored) {
    if (other.class_id != detection.class_id || intersection(box, other.box) == 0) continue;
    most = std::max(most, other.crowd ? intersection(box, other.box) / area(box) : iou(box, other.box));
  }
  return most;
}

template <class Measure>
void DetectionMeter::add_each(const std::vector<OutlinedObject>& detections, const std::vector<Label>& truths,
                              bool is_background, const Measure& measure) {
  for (const Label& truth : truths) ++truths_[truth.class_id];
  background_images_ += is_background ? 1 : 0;
  const Matcher all_free(truths.size());
  Matcher darknet = all_free;
  std::vector<Matcher> coco(kCocoLevels, all_free);
  for (const OutlinedObject& detection : detections) {
    Outcome outcome{.score = detection.score, .counts_for_darknet = true, .on_background = is_background};
    const Overlaps touched = measure(detection);

    // Darknet tries only the truth that a box overlaps most, even if that is taken.
    const std::optional<Overlap> nearest = all_free.best(touched.darknet, above(rules_.darknet_iou));
    if (nearest && darknet.take({&*nearest, 1}, 0)) {
      outcome.darknet_iou = nearest->iou;
    } else if (touched.excused > rules_.darknet_iou) {
      outcome.counts_for_darknet = false;
    }
    // COCO takes the best free truth.
    for (int level = 0; level < kCocoLevels; ++level) {
      const float least = static_cast<float>(10 + level) / 20;  // rounded as a ratio of pixels is, which may equal it
      const bool hit = coco[level].take(touched.coco, least).has_value();
      if (hit || touched.excused < least) outcome.coco_counts |= 1U << level;
      if (hit) outcome.coco_hits |= 1U << level;
    }
    outcomes_[detection.class_id].push_back(outcome);
  }
}

void DetectionMeter::add(const std::vector<OutlinedObject>& detections, const std::vector<Label>& truths,
                         const std::vector<IgnoredBox>& ignored) {
  add_each(detections, truths, truths.empty() && ignored.empty(), [&](const Detection& detection) {
    return Overlaps{.darknet = overlaps(detection.box, truths, detection.class_id),
                    .coco = overlaps(clipped(detection.box), truths, detection.class_id),
                    .excused = overlap_with_ignored(detection, ignored)};
  });
}

void DetectionMeter::add_outlines(const std::vector<OutlinedObject>& detections, const std::vector<Label>& truths,
                                  const std::vector<Outline>& outlines, const std::vector<IgnoredBox>& ignored,
                                  Size photo) {
  std::vector<Label> outlined;
  std::vector<PixelRuns> true_pixels;
  std::vector<IgnoredBox> only_boxes;
  std::vector<std::pair<const IgnoredBox*, PixelRuns>> ignored_pixels;
  for (size_t i = 0; i < truths.size(); ++i) {
    if (outlines.empty() || outlines[i].polygons.empty()) {
      only_boxes.push_back({truths[i], /*crowd=*/false});
    } else {
      outlined.push_back(truths[i]);
      true_pixels.push_back(columns_as_coco(outlines[i], photo));
    }
  }
  for (const IgnoredBox& other : ignored) {
    if (other.outline.polygons.empty()) {
      only_boxes.push_back(other);
    } else {
      ignored_pixels.emplace_back(&other, columns_as_coco(other.outline, photo));
    }
  }
  add_each(detections, outlined, truths.empty() && ignored.empty(), [&](const OutlinedObject& detection) {
    Overlaps touched{.coco = overlaps(detection.box, outlined, detection.class_id),
                     .excused = overlap_with_ignored(detection, only_boxes)};
    if (touched.coco.empty() && ignored_pixels.empty()) return touched;
    const PixelRuns pixels = transposed(detection.outline).runs(photo.height, photo.width);
    for (Overlap& overlap : touched.coco) overlap.iou = static_cast<float>(iou(pixels, true_pixels[overlap.truth]));
    touched.darknet = touched.coco;
    for (const auto& [other, its_pixels] : ignored_pixels) {
      if (other->class_id != detection.class_id || pixels.empty()) continue;
      const double within =
          static_cast<double>(shared_pixels(pixels, its_pixels)) / static_cast<double>(pixel_count(pixels));
      touched.excused = std::max(touched.excused, static_cast<float>(other->crowd ? within : iou(pixels, its_pixels)));
    }
    return touched;
  });
}

DetectionScores DetectionMeter::scores() const {
  DetectionScores scores;
  const double present =
      std::max(1.0, static_cast<double>(std::ranges::count_if(truths_, [](int count) { return count > 0; })));
  int positives = 0;
  for (size_t c = 0; c < truths_.size(); ++c) {
    std::vector<Outcome> ranked = outcomes_[c];
    std::ranges::stable_sort(ranked, std::greater(), &Outcome::score);
    DetectionScores::OfClass result{truths_[c]};
    std::vector<bool> hits;
    for (const Outcome& outcome : ranked) {
      if (!outcome.counts_for_darknet) continue;
      hits.push_back(outcome.darknet_iou > 0);
      if (outcome.score <= rules_.score_threshold) continue;
      result.true_positives += hits.back() ? 1 : 0;
      result.false_positives += hits.back() ? 0 : 1;
      scores.false_alarms += outcome.on_background ? 1 : 0;
      ++positives;
      scores.mean_iou += outcome.darknet_iou;
    }
    result.ap_darknet = average_precision(hits, truths_[c], rules_.darknet_points);
    for (int level = 0; level < kCocoLevels; ++level) {
      hits.clear();
      for (const Outcome& outcome : ranked) {
        if ((outcome.coco_counts >> level & 1) != 0) hits.push_back((outcome.coco_hits >> level & 1) != 0);
      }
      const double precision = average_precision(hits, truths_[c], kCocoPoints, level == 0 ? &result.curve : nullptr);
      if (level == 0) result.ap50 = precision;
      result.ap50_95 += precision / kCocoLevels;
    }
    scores.map50 += result.ap50 / present;
    scores.map50_95 += result.ap50_95 / present;
    scores.map_darknet += result.ap_darknet / static_cast<double>(truths_.size());
    scores.classes.push_back(result);
  }
  scores.mean_iou /= std::max(positives, 1);
  scores.background_images = background_images_;
  scores.threshold = rules_.score_threshold;
  scores.best_threshold = best_threshold();
  return scores;
}

// F1 = 2 hits / (detections + truths) is nearly flat over a wide range of thresholds, so where it peaks is mostly
// chance. This is the mean of all thresholds, each weighted by how likely it is to be the best: exp((F1 - best F1) /
// doubt), where the doubt shrinks with the number of truths, times a bell around the usual answer. A model that is
// mostly wrong at any threshold does best by guessing everywhere, so it suggests nothing.
float DetectionMeter::best_threshold() const {
  constexpr int kSteps = 100, kFirstStep = 5;
  constexpr double kLeastF1 = 0.3, kUsual = 0.4, kUsualSpread = 0.15;
  std::array<double, kSteps + 1> hits{}, detections{}, f1{};  // above step / kSteps
  for (const std::vector<Outcome>& own : outcomes_) {
    for (const Outcome& outcome : own) {
      const int step = clamped(static_cast<int>(outcome.score * kSteps), 0, kSteps - 1);
      detections[step] += outcome.counts_for_darknet ? 1 : 0;
      hits[step] += outcome.darknet_iou > 0 ? 1 : 0;
    }
  }
  const double truths = std::max(std::accumulate(truths_.begin(), truths_.end(), 0.0), 1.0);
  for (int step = kSteps - 1; step >= kFirstStep; --step) {
    hits[step] += hits[step + 1];
    detections[step] += detections[step + 1];
    f1[step] = 2 * hits[step] / (detections[step] + truths);
  }
  const double best = std::ranges::max(f1), doubt = std::max(0.01, 0.25 / std::sqrt(truths));
  if (best < kLeastF1) return rules_.score_threshold;
  double sum = 0, weights = 0;
  for (int step = kFirstStep; step < kSteps; ++step) {
    const double threshold = 1.0 * step / kSteps, off = (threshold - kUsual) / kUsualSpread;
    const double weight = std::exp((f1[step] - best) / doubt - off * off / 2);
    sum += weight * threshold;
    weights += weight;
  }
  return static_cast<float>(std::round(sum / weights * kSteps) / kSteps);
}

std::string DetectionScores::false_alarms_text() const {
  if (background_images == 0) return "";
  return formatted("{} false alarms in {} background photos, or {:.2f} for each, at scores above {:.2g}", false_alarms,
                   background_images, 1.0 * false_alarms / background_images, threshold);
}

void ClassScores::add(const std::vector<OutlinedObject>& ranked, int truth) {
  ++images;
  ++classes[truth].images;
  right_in_top += static_cast<int>(std::ranges::count(ranked, truth, &Detection::class_id));
  if (ranked[0].class_id == truth) {
    ++right;
    ++classes[truth].right;
  } else {
    ++confusions[{truth, ranked[0].class_id}];
  }
}

}  // namespace dusknet
