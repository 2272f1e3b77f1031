// Each finding estimates the score that it costs. A particular cause explains a general one, so it comes first.
#include "tools/train/report/report.h"

#include <algorithm>
#include <cmath>

#include "tools/data/names.h"

namespace dusknet {
namespace {

constexpr double kWorthSaying = 0.05;  // of score

std::string too_few_examples(const Assessment& assessment, const Dataset& data) {
  constexpr int kEnough = 25;
  const std::vector<int> counts = data.train.class_counts(data.classes(), data.task());
  // A classifier can neglect a class that is merely outnumbered.
  const int enough = assessment.threshold ? kEnough : std::max(kEnough, std::ranges::max(counts) / 5);
  const auto score_of = [&](int id) {
    return assessment.threshold ? assessment.scores.classes[id].ap50 : assessment.reported.classes[id].recall();
  };
  std::vector<int> rare, common;
  for (int id = 0; id < data.classes(); ++id) {
    if (assessment.scores.classes[id].truths > 0) (counts[id] < enough ? rare : common).push_back(id);
  }
  double usual = 0, lost = 0;
  for (const int id : common) usual += score_of(id) / static_cast<double>(common.size());
  std::vector<std::string> named;
  for (const int id : rare) {
    if (score_of(id) >= usual - 4 * kWorthSaying) continue;
    lost += (usual - score_of(id)) / static_cast<double>(rare.size() + common.size());
    named.push_back(formatted("{} has {} and scores {:.2f}", data.names[id], counts[id], score_of(id)));
  }
  if (lost < kWorthSaying) return "";
  return formatted(
      "Some classes have too few training examples: {}, where the common ones score {:.2f}. Label more of those.\n",
      first_few(named), usual);
}

std::string small_objects_missed(const Assessment& assessment) {
  constexpr int kLeastObjects = 10;
  const Assessment::OfSize small = assessment.sizes[0];
  Assessment::OfSize large;
  for (const auto& [truths, found] : std::span(assessment.sizes).subspan(1)) {
    large.truths += truths;
    large.found += found;
  }
  if (small.truths < kLeastObjects) return "";
  const double of_small = 1.0 * small.found / small.truths,
               of_large = large.truths >= kLeastObjects ? 1.0 * large.found / large.truths : 0.8;
  if (of_small > 0.7 * of_large || (of_large - of_small) * small.truths / (small.truths + large.truths) < kWorthSaying)
    return "";
  return formatted(
      "Small objects are missed: it finds {} of the {} that are under {} pixels in its input, and {} of the {} others. "
      "Use a larger size:\n",
      small.found, small.truths, Assessment::kSizeLimits[0], large.found, large.truths);
}

}  // namespace

std::string shell_word(const std::string& path) {
  if (path.find_first_of(" \t'\"$&;|<>()*?!#`") == std::string::npos) return path;
  std::string quoted = "'";
  for (const char letter : path) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

static std::string main_finding(const Assessment& assessment, const Dataset& data, const FinishedRun& run) {
  constexpr double kFewEpochs = 3;
  std::string sets;
  for (const std::string& path : run.data) sets += " " + shell_word(path);
  std::string folder = run.folder;
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  // A cfg has a length of its own.
  const std::string train = run.own_cfg.empty()
                                ? formatted("  dusknet train{} --minutes {} --out {}", sets + run.training_flags,
                                            std::max(3L, std::lround(run.seconds / 20)), shell_word(folder + "-next"))
                                : formatted("  dusknet train {}{} --out {}", shell_word(run.own_cfg),
                                            sets + run.training_flags, shell_word(folder + "-next"));
  const std::string scores = formatted("{} is {:.2f} on training photos and {:.2f} on others", assessment.metric,
                                       assessment.training_score, assessment.score);
  const double unlearnt = 1 - assessment.training_score, gap = assessment.training_score - assessment.score;

  std::string unfinished = formatted("It is still learning: after {:.1f} epochs, {}. Train longer:\n{} --weights {}",
                                     run.epochs, scores, train, shell_word(folder));
  const bool can_learn_more = run.kept == nullptr;  // a frozen body gains nothing from more steps
  if (can_learn_more && run.epochs < kFewEpochs && unlearnt > kWorthSaying) return unfinished;

  std::string verdict = too_few_examples(assessment, data);
  if (const std::string small = small_objects_missed(assessment); !small.empty())
    return verdict + small +
           formatted("{}{} --size {}x{}", train, run.start, round_up(run.size.width * 3 / 2, 32),
                     round_up(run.size.height * 3 / 2, 32));
  if (!verdict.empty() && !assessment.threshold && !run.own_cfg.empty() && assessment.metric == std::string("top1"))
    verdict += "With balance_classes=1 in the cfg's [net], training would count every class alike.\n";
  if (can_learn_more && verdict.empty() && unlearnt > std::max(gap, 2 * kWorthSaying)) return unfinished;
  if (verdict.empty() && gap > 2 * kWorthSaying)
    verdict = formatted("It fits its training photos far better than others: {}. Label more photos.\n", scores);

  // A detector may go on gaining long after it fits its training photos, since a longer run gets a larger size and
  // frees more layers. But one whose score has levelled off gains nothing from a run twice as long.
  constexpr double kEnoughViews = 60, kLeastGain = 0.015;
  const bool is_gaining = run.late_gain.value_or(kLeastGain) >= kLeastGain;
  if (const double views = run.epochs * run.share_shown; assessment.threshold && is_gaining && run.own_cfg.empty() &&
                                                         views < kEnoughViews && assessment.scores.map50_95 < 0.9)
    return formatted(
        "{}More time should tighten its boxes, since it has seen each photo only {:.0f} times. Train longer:\n{}{}",
        verdict, std::ceil(views), train, run.start);
  if (!verdict.empty() && (assessment.threshold || run.own_cfg.empty()))
    return verdict + formatted("  dusknet predict {} MORE-PHOTOS --save-labels proposed", shell_word(folder));
  if (!verdict.empty()) return verdict + train + run.start;
  return formatted(
      "Nothing stands out: after {:.1f} epochs, {}. What is left may be in the labels:\n  dusknet eval {}{} --split "
      "train --mistakes mistakes",
      run.epochs, scores, shell_word(folder), sets + run.data_flags);
}

std::string verdict_on(const Assessment& assessment, const Dataset& data, const FinishedRun& run) {
  return assessment.background + (assessment.background.empty() ? "" : "\n") + main_finding(assessment, data, run);
}

}  // namespace dusknet
