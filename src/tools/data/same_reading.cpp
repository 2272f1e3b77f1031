#include "tools/data/same_reading.h"
#include "engine/core/platform/path.h"

#include <algorithm>

namespace dusknet {
namespace {

bool has_names(const Dataset& data) {
  return !data.names.empty() && data.names.back() != std::to_string(data.classes() - 1);
}

// For classes and numbers.
std::string first_other_answer(const Dataset& a, const Dataset& b) {
  const auto answers = [](const Dataset& data) {
    std::map<std::string, std::pair<std::string, std::vector<float>>> by_photo;
    for (const SplitName name : kSplitNames) {
      for (const Example& example : data[name].examples)
        by_photo[example.path] = {data.task() == TaskKind::classify ? data.names[example.class_id] : "",
                                  example.numbers};
    }
    return by_photo;
  };
  const auto ours = answers(a), theirs = answers(b);
  for (const auto& [photo, answer] : ours) {
    if (!theirs.contains(photo) || theirs.at(photo) != answer) return formatted("the label of {}", photo);
  }
  return ours.size() == theirs.size() ? "" : "the photos that they label";
}

}  // namespace

std::string first_difference(const Dataset& a, const Dataset& b) {
  if (a.task() != b.task()) return "what they teach";
  if (a.errors.empty() != b.errors.empty())
    return formatted("that one has an error, {}", (a.errors.empty() ? b : a).errors[0].what());
  if (a.task() != TaskKind::detect) return first_other_answer(a, b);
  const bool by_name = has_names(a) && has_names(b);
  const auto same_label = [&](const Label& x, const Label& y) {
    constexpr float kRounding = 0.03F;  // a pixel of a very small image
    const float gap = std::max({std::abs(x.box.x - y.box.x), std::abs(x.box.y - y.box.y),
                                std::abs(x.box.width - y.box.width), std::abs(x.box.height - y.box.height)});
    return gap < kRounding && (!by_name || a.names[x.class_id] == b.names[y.class_id]);
  };
  for (const SplitName name : kSplitNames) {
    if (name == SplitName::test && (a.test.size() == 0 || b.test.size() == 0)) continue;
    std::map<std::string, std::array<std::vector<Label>, 2>> truths, ignored;
    for (const int side : {0, 1}) {
      for (const Example& example : (side == 0 ? a : b)[name].examples) {
        const std::string file = Path(example.path).filename();
        std::ranges::copy(example.truths, std::back_inserter(truths[file][side]));
        std::ranges::copy(example.ignored, std::back_inserter(ignored[file][side]));
      }
    }
    for (const auto& [file, own] : truths) {
      for (const int side : {0, 1}) {
        for (const Label& truth : own[side]) {
          const auto matches = [&](const Label& other) {
            return side == 0 ? same_label(truth, other) : same_label(other, truth);
          };
          if (std::ranges::none_of(own[1 - side], matches) && std::ranges::none_of(ignored[file][1 - side], matches))
            return formatted("the boxes of {} in the {} set", file, title_of(name));
        }
      }
    }
  }
  return "";
}

}  // namespace dusknet
