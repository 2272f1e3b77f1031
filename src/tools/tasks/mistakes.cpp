#include "tools/tasks/mistakes.h"

#include <algorithm>

#include "tools/vision/matching.h"
#include "tools/vision/outline.h"

namespace dusknet {
namespace {

constexpr float kMatches = 0.5F, kTouches = 0.1F;  // as IoUs

// The model's best score for the truth's own class, about where it is.
float belief_in(const Label& truth, const std::vector<OutlinedObject>& objects) {
  for (const Detection& object : objects) {
    if (object.class_id == truth.class_id && iou(object.box, truth.box) > kMatches) return object.score;
  }
  return 0;
}

}  // namespace

std::vector<Mistake> mistakes_in(const Split& split, int example, const std::vector<OutlinedObject>& objects,
                                 std::optional<float> threshold) {
  using enum Mistake::Kind;
  const Example& own = split.examples[example];
  if (!threshold) {
    if (objects[0].class_id == own.class_id) return {};
    return {{.kind = wrong_class,
             .example = example,
             .confidence = objects[0].score,
             .truth = OutlinedLabel{{.class_id = own.class_id, .box = kWholePicture}},
             .found = objects[0]}};
  }
  Matcher matcher(own.truths.size());
  const auto truth_at = [&](int i) {
    return OutlinedLabel{own.truths[i], own.outlines.empty() ? Outline() : own.outlines[i]};
  };
  const auto take = [&](const Detection& object, float least, bool any_class) -> std::optional<OutlinedLabel> {
    const std::optional<Overlap> match = matcher.take(
        overlaps(object.box, own.truths, any_class ? std::nullopt : std::optional(object.class_id)), above(least));
    return match ? std::optional(truth_at(match->truth)) : std::nullopt;
  };
  std::vector<Mistake> mistakes;
  std::vector<OutlinedObject> unmatched;
  for (const OutlinedObject& object : objects) {
    if (object.score <= *threshold) break;
    if (const std::optional<OutlinedLabel> truth = take(object, kMatches, false)) {
      const auto [width, height] = own.size;
      if (!truth->outline.polygons.empty() &&
          iou(truth->outline.runs(width, height), object.outline.runs(width, height)) < kMatches)
        mistakes.push_back(
            {.kind = badly_outlined, .example = example, .confidence = object.score, .truth = truth, .found = object});
      continue;
    }
    if (const std::optional<OutlinedLabel> truth = take(object, kMatches, true)) {
      mistakes.push_back({.kind = wrong_class,
                          .example = example,
                          .confidence = object.score - belief_in(*truth, objects),
                          .truth = truth,
                          .found = object});
    } else if (overlap_with_ignored(object, own.ignored) <= kMatches) {
      unmatched.push_back(object);
    }
  }
  for (const OutlinedObject& object : unmatched) {
    const auto is_on = [&](const Label& truth) { return iou(object.box, truth.box) > kMatches; };
    if (std::ranges::any_of(own.truths, is_on)) continue;  // a second guess at an object that is accounted for
    const std::optional<OutlinedLabel> truth = take(object, kTouches, false);
    mistakes.push_back({.kind = truth ? badly_placed : invented,
                        .example = example,
                        .confidence = object.score,
                        .truth = truth,
                        .found = object});
  }
  for (int i = 0; i < std::ssize(own.truths); ++i) {
    if (matcher.is_taken(i)) continue;
    const OutlinedLabel truth = truth_at(i);
    mistakes.push_back({.kind = missed,
                        .example = example,
                        .confidence = std::max(*threshold - belief_in(truth, objects), 0.0F),
                        .truth = truth});
  }
  return mistakes;
}

void rank(std::vector<Mistake>& mistakes) { std::ranges::stable_sort(mistakes, std::greater(), &Mistake::confidence); }

}  // namespace dusknet
