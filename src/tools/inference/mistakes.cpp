#include "tools/inference/mistakes.h"

#include <algorithm>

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
  std::vector<Label> left = own.truths;
  // Takes the truth that the object overlaps most, if that is by more than `least`.
  const auto take = [&](const Detection& object, float least, bool any_class) -> std::optional<Label> {
    const auto overlap = [&](const Label& truth) {
      return any_class || truth.class_id == object.class_id ? iou(object.box, truth.box) : 0;
    };
    const auto nearest = std::ranges::max_element(left, {}, overlap);
    if (nearest == left.end() || overlap(*nearest) <= least) return std::nullopt;
    const Label truth = *nearest;
    left.erase(nearest);
    return truth;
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
  for (const Label& truth : left)
    mistakes.push_back({.kind = missed,
                        .example = example,
                        .confidence = std::max(*threshold - belief_in(truth, objects), 0.0F),
                        .truth = truth});
  return mistakes;
}

void rank(std::vector<Mistake>& mistakes) { std::ranges::stable_sort(mistakes, std::greater(), &Mistake::confidence); }

}  // namespace dusknet
