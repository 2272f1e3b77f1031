#include "tools/tasks/mistakes.h"

#include <algorithm>

#include "tools/vision/matching.h"

namespace dusknet {
namespace {

constexpr float kMatches = 0.5F, kTouches = 0.1F;  // as IoUs

// The model's best score for the truth's own class, about where it is.
float belief_in(const Label& truth, const std::vector<Detection>& objects) {
  for (const Detection& object : objects) {
    if (object.class_id == truth.class_id && iou(object.box, truth.box) > kMatches) return object.score;
  }
  return 0;
}

}  // namespace

std::vector<Mistake> mistakes_in(const Split& split, int example, const std::vector<Detection>& objects,
                                 std::optional<float> threshold) {
  using enum Mistake::Kind;
  const Example& own = split.examples[example];
  if (!threshold) {
    if (objects[0].class_id == own.class_id) return {};
    return {{.kind = wrong_class,
             .example = example,
             .confidence = objects[0].score,
             .truth = Label{.class_id = own.class_id, .box = kWholePicture},
             .found = objects[0]}};
  }
  Matcher matcher(own.truths.size());
  const auto take = [&](const Detection& object, float least, bool any_class) -> std::optional<Label> {
    const std::optional<Overlap> match = matcher.take(
        overlaps(object.box, own.truths, any_class ? std::nullopt : std::optional(object.class_id)), above(least));
    return match ? std::optional(own.truths[match->truth]) : std::nullopt;
  };
  std::vector<Mistake> mistakes;
  std::vector<Detection> unmatched;
  for (const Detection& object : objects) {
    if (object.score <= *threshold) break;
    if (take(object, kMatches, false)) continue;
    if (const std::optional<Label> truth = take(object, kMatches, true)) {
      mistakes.push_back({.kind = wrong_class,
                          .example = example,
                          .confidence = object.score - belief_in(*truth, objects),
                          .truth = truth,
                          .found = object});
    } else if (overlap_with_ignored(object, own.ignored) <= kMatches) {
      unmatched.push_back(object);
    }
  }
  for (const Detection& object : unmatched) {
    const auto is_on = [&](const Label& truth) { return iou(object.box, truth.box) > kMatches; };
    if (std::ranges::any_of(own.truths, is_on)) continue;  // a second guess at an object that is accounted for
    const std::optional<Label> truth = take(object, kTouches, false);
    mistakes.push_back({.kind = truth ? badly_placed : invented,
                        .example = example,
                        .confidence = object.score,
                        .truth = truth,
                        .found = object});
  }
  for (int i = 0; i < std::ssize(own.truths); ++i) {
    if (matcher.is_taken(i)) continue;
    const Label& truth = own.truths[i];
    mistakes.push_back({.kind = missed,
                        .example = example,
                        .confidence = std::max(*threshold - belief_in(truth, objects), 0.0F),
                        .truth = truth});
  }
  return mistakes;
}

void rank(std::vector<Mistake>& mistakes) { std::ranges::stable_sort(mistakes, std::greater(), &Mistake::confidence); }

}  // namespace dusknet
