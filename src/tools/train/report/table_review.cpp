#include <numeric>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/formats/escaping.h"
#include "tools/train/report/report.h"
#include "tools/vision/drawing.h"
#include "tools/vision/stb.h"

namespace dusknet {
namespace {

// Each as the network sees it: with its labels, and then with the answer.
std::string worst_photos(Predictor& predictor, const Dataset& data, const std::vector<double>& misses) {
  constexpr size_t kShown = 9;
  std::vector<int> worst(misses.size());
  std::iota(worst.begin(), worst.end(), 0);
  std::ranges::stable_sort(worst, std::greater(), [&](int example) { return misses[example]; });
  worst.resize(std::min(worst.size(), kShown));
  const Blueprint& blueprint = predictor.blueprint();
  const std::unique_ptr<Task> task = make_task(blueprint);
  task->study(data.train);
  std::string html;
  for (const int example : worst) {
    PreparedImage seen{.values = std::vector<float>(blueprint.input().count()), .photo = predictor.size()};
    const View canvas = dense_view(blueprint.input(), seen.values.data());
    const Answer truth = task->answer_in(task->draw_sample(
        data.valid, example, {.preparation = blueprint.preparation()}, Random(0, 0, 0, Purpose::augment), canvas));
    predictor.run({&seen, 1});
    for (const auto& [answer, source] : {std::pair(truth, "labelled"), {predictor.answer(0, {}), "found"}}) {
      html += formatted(
          "<figure><img width='100%' alt='' "
          "src='data:image/jpeg;base64,{}'><figcaption>{}<small>{}</small></figcaption></figure>\n",
          base64(stb::encode(drawn(*task, to_bitmap(canvas, 0), answer, data.names), stb::Encoding::jpeg)), source,
          html_escaped(Path(data.valid.examples[example].path).filename().string()));
    }
  }
  return html;
}

}  // namespace

std::optional<Review> review_of_table(Engine& engine, const Dataset& data, const FinishedRun& run,
                                      const std::function<bool()>& should_stop) {
  constexpr double kWideGap = 0.1;
  Predictor predictor(engine.parameters);
  const Scores scores =
      evaluate(predictor, engine.pool, data.valid, {}, [&](const Prediction&) { return !should_stop(); });
  const double on_training = score_on_training(predictor, engine.pool, data.train, should_stop);
  if (should_stop()) return std::nullopt;
  const char* metric = predictor.task().metric().name;
  return Review{
      .headline = formatted("{} {:.3f}", metric, scores.value),
      .verdict = formatted("After {:.1f} epochs, {} is {:.2f} on training photos and {:.2f} on others. {}", run.epochs,
                           metric, on_training, scores.value,
                           on_training > scores.value + kWideGap
                               ? "Label more photos, or let the cfg vary them in ways that keep the answer."
                               : "To do better, raise max_batches, or give the network more layers or a larger size."),
      .sections = formatted("<h2>Scores</h2><pre>{}</pre>\n<h2>The worst photos</h2><div class='pictures'>\n{}</div>\n",
                            html_escaped(predictor.task().scores_text(scores, data.names)),
                            worst_photos(predictor, data, scores.misses))};
}

}  // namespace dusknet
