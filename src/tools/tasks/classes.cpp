// A class for each picture.

#include <algorithm>

#include "tools/data/augment/augment.h"
#include "tools/formats/json.h"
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

struct ClassMeter final : Meter {
  explicit ClassMeter(int classes) { counts.classes.resize(classes); }
  void add(const Answer& answer, const Split& split, int example) override {
    counts.add(answer.objects, split.examples[example].class_id);
  }
  Scores scores() const override { return {.value = counts.top1(), .images = counts.images, .classifier = counts}; }

  ClassScores counts;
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
    return {.objects = {{.class_id = static_cast<int>(most - sample.values.begin()), .score = *most}}};
  }

  Answer read(const NetworkOutput& output, const PredictOptions& options) const override {
    const View& scores = output.layers[0];
    std::vector<Detection> ranked;
    for (int id = 0; id < scores.per_sample(); ++id) {
      if (options.keeps(id))
        ranked.push_back({.class_id = id, .score = finite(scores[scores.flat_cell(output.sample, id)])});
    }
    const auto end = ranked.begin() + std::min<std::ptrdiff_t>(options.top, std::ssize(ranked));
    std::partial_sort(ranked.begin(), end, ranked.end(), [](const Detection& a, const Detection& b) {
      return a.score != b.score ? a.score > b.score : a.class_id < b.class_id;
    });
    return {.objects = {ranked.begin(), end}};
  }

  Metric metric() const override { return {.name = "top1"}; }
  std::unique_ptr<Meter> meter(const DetectionRules& /*rules*/) const override {
    return std::make_unique<ClassMeter>(blueprint_.classes());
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
    return text + formatted("\ntop1 {:.4f}, top5 {:.4f} on {} images\n", scores.top1(), scores.top_k(), scores.images);
  }

  Json scores_json(const Scores& all, const Names& names) const override {
    const ClassScores& scores = all.classifier;
    Json json{{"top1", six_places(scores.top1())},
              {"top5", six_places(scores.top_k())},
              {"images", scores.images},
              {"confusions", Json::array()}};
    for (const auto& [pair, images] : commonest_confusions(scores))
      json["confusions"].push_back({{"truth", pair.first}, {"predicted", pair.second}, {"images", images}});
    for (size_t id = 0; id < scores.classes.size(); ++id) {
      const ClassScores::OfClass& of = scores.classes[id];
      json["classes"].push_back(
          {{"class_id", id}, {"name", names[id]}, {"images", of.images}, {"accuracy", six_places(of.accuracy())}});
    }
    return json;
  }

  void fill_in(Evaluation& result, const Scores& all) const override {
    const ClassScores& scores = all.classifier;
    result.top1 = scores.top1();
    result.top5 = scores.top_k();
    std::vector<double> mistaken_for(result.classes.size());
    for (const auto& [pair, count] : scores.confusions) mistaken_for[pair.second] += count;
    for (ClassEvaluation& to : result.classes) {
      const auto [truths, right] = scores.classes[to.class_id];
      to.truths = truths;
      to.precision = right / std::max(right + mistaken_for[to.class_id], 1.0);
      to.recall = right / std::max(1.0 * truths, 1.0);
    }
  }
};

}  // namespace

// The medium backbone knows more, which is worth more than the steps that it costs.
const TaskFacts kClassifying{.title = "a classifier",
                             .counted = "images of class",
                             .usual_model = "classify-medium",
                             .lists_mistakes = true,
                             .make = make_task_of<Classifying>};

}  // namespace dusknet
