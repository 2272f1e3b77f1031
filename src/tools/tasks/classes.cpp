// A class for each picture.

#include <algorithm>

#include "tools/data/augment/augment.h"
#include "tools/formats/json.h"
#include "tools/tasks/recipe.h"
#include "tools/tasks/task.h"

namespace dusknet {
namespace {

// Each confusion is (truth, prediction) and its number of images.
std::vector<std::pair<std::pair<int, int>, int>> commonest_confusions(const ClassScores& scores) {
  constexpr size_t kShown = 5;
  std::vector<std::pair<std::pair<int, int>, int>> confusions(scores.confusions.begin(), scores.confusions.end());
  std::ranges::stable_sort(confusions, std::greater(), [](const auto& confusion) { return confusion.second; });
  confusions.resize(std::min(confusions.size(), kShown));
  return confusions;
}

// The classes that have images, the worst first.
std::vector<int> by_recall(const ClassScores& scores) {
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(scores.classes); ++id) {
    if (scores.classes[id].images > 0) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, {}, [&](int id) { return scores.classes[id].accuracy(); });
  return ids;
}

double mean_recall(const ClassScores& scores) {
  const std::vector<int> ids = by_recall(scores);
  double mean = 0;
  for (const int id : ids) mean += scores.classes[id].accuracy() / static_cast<double>(ids.size());
  return mean;
}

bool is_uneven(const ClassScores& scores) {
  std::vector<int> counts;
  for (const ClassScores::OfClass& of : scores.classes) counts.push_back(of.images);
  return are_uneven(counts);
}

// Of a share, with one more success and one more failure so that a perfect score has some too.
double share_variance(int right, int all) {
  const double share = (right + 1.0) / (all + 2.0);
  return share * (1 - share) / (all + 2.0);
}

std::string threshold_text(const Scores& scores, const Names& names) {
  if (!scores.threshold) return "";
  const auto [id, score, truths, found, others, false_alarms, is_given] = *scores.threshold;
  return formatted(
      "\nWith --thresh {:g}, it finds {} of the {} of '{}', and gives a false alarm for {} of the {} others.", score,
      found, truths, names[id], false_alarms, others);
}

struct ClassMeter final : Meter {
  ClassMeter(int classes, bool by_class) : balanced(by_class) { counts.classes.resize(classes); }

  void add(const Answer& answer, const Split& split, int example) override {
    const int truth = split.examples[example].class_id;
    counts.add(answer.objects, truth);
    const auto second = std::ranges::find(answer.objects, 1, &Detection::class_id);
    if (counts.classes.size() == 2 && second != answer.objects.end()) seen.emplace_back(second->score, truth);
  }

  Scores scores() const override {
    double variance = share_variance(counts.right, counts.images);
    if (const std::vector<int> ids = by_recall(counts); balanced || is_uneven(counts)) {
      variance = 0;
      for (const int id : ids)
        variance += share_variance(counts.classes[id].right, counts.classes[id].images) / std::pow(ids.size(), 2);
    }
    Scores all{.value = balanced ? mean_recall(counts) : counts.top1(),
               .images = counts.images,
               .classifier = counts,
               .margin = 2 * std::sqrt(variance),
               .second_scores = seen};
    all.threshold = class_threshold(all, counts.classes[0].images < counts.classes.back().images ? 0 : 1);  // the rarer
    return all;
  }

  bool balanced;
  ClassScores counts;
  std::vector<std::pair<float, int>> seen;
};

class Classifying final : public Task {
 public:
  using Task::Task;

  void check_keys(const Warn& /*warn*/) const override {}

  Targets draw_sample(const Split& split, int example, const Augmentation& options, Random random,
                      const View& canvas) const override {
    Targets targets{.values = std::vector<float>(blueprint_.classes())};
    augment_for_classifier(split, example, options, random, canvas, targets.values);
    return targets;
  }

  Answer answer_in(const Targets& sample) const override {
    const auto most = std::ranges::max_element(sample.values);
    return {.objects = {{{.class_id = static_cast<int>(most - sample.values.begin()), .score = *most}}}};
  }

  Answer read(const NetworkOutput& output, const PredictOptions& options) const override {
    const View& scores = output.layers[0];
    std::vector<OutlinedObject> ranked;
    for (int id = 0; id < scores.per_sample(); ++id) {
      if (options.keeps(id))
        ranked.push_back({{.class_id = id, .score = finite(scores[scores.flat_cell(output.sample, id)])}});
    }
    if (const std::optional<float> least = options.class_threshold;
        least && ranked.size() == 2 && scores.per_sample() == 2) {
      const int first = ranked[options.sought_class].score > *least ? options.sought_class : 1 - options.sought_class;
      if (first == 1) std::swap(ranked[0], ranked[1]);
      ranked.resize(std::min(options.top, 2));
      return {.objects = ranked};
    }
    std::erase_if(ranked,
                  [&](const Detection& own) { return own.score <= options.class_threshold.value_or(-INFINITY); });
    const auto end = ranked.begin() + std::min<std::ptrdiff_t>(options.top, std::ssize(ranked));
    std::partial_sort(ranked.begin(), end, ranked.end(), [](const Detection& a, const Detection& b) {
      return a.score != b.score ? a.score > b.score : a.class_id < b.class_id;
    });
    return {.objects = {ranked.begin(), end}};
  }

  Metric metric() const override { return {.name = blueprint_.training().balances_classes ? "mean_recall" : "top1"}; }
  std::unique_ptr<Meter> meter(const DetectionRules& /*rules*/) const override {
    return std::make_unique<ClassMeter>(blueprint_.classes(), blueprint_.training().balances_classes);
  }

  // Where some classes have far more images, top1 says little of the others.
  std::string headline(const Scores& all, const Names& names) const override {
    const ClassScores& scores = all.classifier;
    const int worst = by_recall(scores).at(0);
    std::string text = formatted("top1 {:.3f} +/- {:.2f}", scores.top1(), all.margin);
    if (blueprint_.training().balances_classes || is_uneven(scores))
      text = formatted("mean_recall {:.3f} +/- {:.2f}, top1 {:.3f}", mean_recall(scores), all.margin, scores.top1());
    if (const auto [images, right] = scores.classes[worst]; right < images)
      text += formatted("; the worst class is '{}', with {} of {} right", names[worst], right, images);
    return text + threshold_text(all, names);
  }

  std::string scores_text(const Scores& all, const Names& names) const override {
    const ClassScores& scores = all.classifier;
    const size_t width = name_width(names);
    std::string text = formatted("{:<{}}  images  accuracy\n", "class", width);
    for (size_t id = 0; id < scores.classes.size(); ++id) {
      const ClassScores::OfClass& of = scores.classes[id];
      if (of.images > 0) text += formatted("{:<{}} {:>7} {:>9.4f}\n", names[id], width, of.images, of.accuracy());
    }
    if (!scores.confusions.empty()) text += "\ncommonest confusions:\n";
    for (const auto& [pair, images] : commonest_confusions(scores))
      text += formatted("{:>7}  {} taken for {}\n", images, names[pair.first], names[pair.second]);
    if (all.threshold) text += threshold_text(all, names) + '\n';
    text += is_uneven(scores) ? formatted("\nmean_recall {:.4f}, ", mean_recall(scores)) : "\n";
    return text + formatted("top1 {:.4f}, top5 {:.4f} on {} images\n", scores.top1(), scores.top_k(), scores.images);
  }

  Json scores_json(const Scores& all, const Names& names) const override {
    const ClassScores& scores = all.classifier;
    Json json{{"top1", six_places(scores.top1())},
              {"top5", six_places(scores.top_k())},
              {"mean_recall", six_places(mean_recall(scores))},
              {"images", scores.images},
              {"confusions", Json::array()}};
    for (const auto& [pair, images] : commonest_confusions(scores))
      json["confusions"].push_back({{"truth", pair.first}, {"predicted", pair.second}, {"images", images}});
    for (size_t id = 0; id < scores.classes.size(); ++id) {
      const ClassScores::OfClass& of = scores.classes[id];
      json["classes"].push_back(
          {{"class_id", id}, {"name", names[id]}, {"images", of.images}, {"accuracy", six_places(of.accuracy())}});
    }
    if (const std::optional<ClassThreshold>& at = all.threshold)
      json["threshold"] = {{"class_id", at->class_id},
                           {"score", six_places(at->score)},
                           {"found", at->found},
                           {"false_alarms", at->false_alarms}};
    return json;
  }

  void fill_in(Evaluation& result, const Scores& all) const override {
    const ClassScores& scores = all.classifier;
    result.top1 = scores.top1();
    result.top5 = scores.top_k();
    result.mean_recall = mean_recall(scores);
    std::vector<double> mistaken_for(result.classes.size());
    for (const auto& [pair, count] : scores.confusions) mistaken_for[pair.second] += count;
    for (ClassEvaluation& to : result.classes) {
      const auto [truths, right] = scores.classes[to.class_id];
      to.truths = truths;
      to.precision = right / std::max(right + mistaken_for[to.class_id], 1.0);
      to.recall = right / std::max(1.0 * truths, 1.0);
      if (const std::optional<ClassThreshold>& at = all.threshold; at && at->is_given) {
        const bool is_sought = to.class_id == at->class_id;
        const double hits = is_sought ? at->found : at->others - at->false_alarms;
        to.precision = hits / std::max(hits + (is_sought ? at->false_alarms : at->truths - at->found), 1.0);
        to.recall = hits / truths;
      }
    }
  }
};

}  // namespace

std::optional<ClassThreshold> class_threshold(const Scores& scores, int sought, std::optional<float> given) {
  const ClassScores& counts = scores.classifier;
  std::vector<std::pair<float, int>> seen = scores.second_scores;
  if (counts.classes.size() != 2 || by_recall(counts).size() != 2 || std::ssize(seen) != counts.images)
    return std::nullopt;
  for (auto& [score, truth] : seen) score = sought == 1 ? score : 1 - score;
  std::ranges::sort(seen, std::greater());
  const auto gain = [](const ClassThreshold& at) {
    return 1.0 * at.found / at.truths - 1.0 * at.false_alarms / at.others;
  };
  ClassThreshold best{.class_id = sought,
                      .score = given.value_or(1),
                      .truths = counts.classes[sought].images,
                      .others = counts.classes[1 - sought].images,
                      .is_given = given.has_value()},
      at = best;
  for (size_t i = 0; i < seen.size() && seen[i].first > given.value_or(-1); ++i) {
    ++(seen[i].second == sought ? at.found : at.false_alarms);
    if (given || i + 1 == seen.size()) continue;
    // Between two of the scores, as it will be printed.
    at.score = std::round(5000 * (seen[i].first + seen[i + 1].first)) / 10000;
    if (at.score < seen[i].first && at.score >= seen[i + 1].first && gain(at) > gain(best)) best = at;
  }
  if (given) return at;
  return best.found > 0 ? std::optional(best) : std::nullopt;
}

const TaskFacts kClassifying{.title = "a classifier",
                             .counted = "images of class",

                             .lists_mistakes = true,
                             .make = make_task_of<Classifying>};

}  // namespace dusknet
