#include <numeric>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/formats/csv.h"
#include "tools/formats/escaping.h"
#include "tools/train/report/report.h"
#include "tools/vision/drawing.h"
#include "tools/vision/encoding.h"

namespace dusknet {
namespace {

std::vector<int> worst_first(const std::vector<double>& misses) {
  std::vector<int> worst(misses.size());
  std::iota(worst.begin(), worst.end(), 0);
  std::ranges::stable_sort(worst, std::greater(), [&](int example) { return misses[example]; });
  return worst;
}

std::string look_at_labels(const FinishedRun& run) {
  std::string sets;
  for (const std::string& path : run.data) sets += " " + shell_word(path);
  return formatted("  dusknet eval {}{} --split train --mistakes mistakes", shell_word(run.folder),
                   sets + run.data_flags);
}

std::string label_more(const FinishedRun& run) {
  return formatted(
      "Label more photos, which this model can help with:\n  dusknet predict {} MORE-PHOTOS --save-labels proposed",
      shell_word(run.folder));
}

}  // namespace

std::string misses_csv(const Split& split, const std::vector<double>& misses) {
  std::string table = "miss,image,label_file\n";
  for (const int example : worst_first(misses))
    table += formatted("{:.4f},{},{}\n", misses[example], csv_text(split.examples[example].path),
                       csv_text(split.examples[example].label_file));
  return table;
}

// Each is shown as the network sees it.
std::string worst_photos(Predictor& predictor, const Split& split, const Names& names,
                         const std::vector<double>& misses, size_t most) {
  std::vector<int> worst = worst_first(misses);
  worst.resize(std::min(worst.size(), most));
  const Blueprint& blueprint = predictor.blueprint();
  const std::unique_ptr<Task> task = make_task(blueprint);
  task->study(split);
  std::string html = "<h2>The worst photos</h2><div class='pictures'>\n";
  for (const int example : worst) {
    PreparedImage seen{.values = std::vector<float>(blueprint.input().count()), .photo = predictor.size()};
    const View canvas = dense_view(blueprint.input(), seen.values.data());
    const Answer truth = task->answer_in(task->draw_sample(split, example, {.preparation = blueprint.preparation()},
                                                           Random(0, 0, 0, Purpose::augment), canvas));
    predictor.run({&seen, 1});
    for (const auto& [answer, source] : {std::pair(truth, "labelled"), {predictor.answer(0, {}), "found"}}) {
      html += formatted(
          "<figure><img width='100%' alt='' "
          "src='data:image/jpeg;base64,{}'><figcaption>{}<small>{}</small></figcaption></figure>\n",
          base64(encode_jpeg(drawn(*task, to_bitmap(canvas, 0), answer, names))), source,
          html_escaped(Path(split.examples[example].path).filename().string()));
    }
  }
  return html + "</div>\n";
}

std::optional<Review> review_of_table(Engine& engine, const Dataset& data, const FinishedRun& run,
                                      const std::function<bool()>& should_stop) {
  constexpr double kWideGap = 0.1;
  constexpr size_t kShown = 9;
  Predictor predictor(engine.parameters, run.kept);
  const Scores scores =
      evaluate(predictor, engine.pool, data.valid, {}, [&](const Prediction&) { return !should_stop(); });
  const double on_training = score_on_training(predictor, engine.pool, data.train, should_stop);
  if (should_stop()) return std::nullopt;
  const char* metric = predictor.task().metric().name;
  std::string advice = "To do better, raise max_batches, or give the network more layers or a larger size.";
  if (run.own_cfg.empty()) advice = "What is left may be in the labels:\n" + look_at_labels(run);
  constexpr double kUnlearnt = 0.5;
  if (run.own_cfg.empty() && on_training < kUnlearnt)
    advice = "It has not yet learnt its own photos; give it more --minutes.";
  if (on_training > scores.value + kWideGap) advice = label_more(run);
  return Review{.headline = predictor.task().headline(scores, data.names),
                .verdict = formatted("After {:.1f} epochs, {} is {:.2f} on training photos and {:.2f} on others. {}",
                                     run.epochs, metric, on_training, scores.value, advice),
                .sections = formatted("<h2>Scores</h2><pre>{}</pre>\n{}",
                                      html_escaped(predictor.task().scores_text(scores, data.names)),
                                      worst_photos(predictor, data.valid, data.names, scores.misses, kShown))};
}

Review review_of_folds(const Scores& scores, const Task& task, const Dataset& data, const FinishedRun& run) {
  return {.headline = task.headline(scores, data.names),
          .verdict = formatted("Each of the {} photos was scored by a model that had not learnt from it, and the saved "
                               "model has learnt from all. {}",
                               scores.images, label_more(run)),
          .sections = formatted("<h2>Cross-validated scores</h2><pre>{}</pre>\n",
                                html_escaped(task.scores_text(scores, data.names))),
          .sought_class = scores.threshold ? std::optional(scores.threshold->class_id) : std::nullopt};
}

}  // namespace dusknet
