#include "tools/train/report/assessment.h"

#include <algorithm>

#include "tools/vision/matching.h"

namespace dusknet {
namespace {

// Each object, best first, takes the free truth that it overlaps most, whatever its class.
void count_confusions(const std::vector<OutlinedObject>& objects, const std::vector<Label>& truths,
                      const std::vector<IgnoredBox>& ignored, std::map<std::pair<int, int>, int>& confusions) {
  constexpr float kLeastOverlap = 0.5F;
  const auto count = [&](int truth, int predicted) { ++confusions[{truth, predicted}]; };
  Matcher matcher(truths.size());
  for (const Detection& object : objects) {
    if (const std::optional<Overlap> match = matcher.take(overlaps(object.box, truths), above(kLeastOverlap))) {
      count(truths[match->truth].class_id, object.class_id);
    } else if (overlap_with_ignored(object, ignored) <= kLeastOverlap) {
      count(kNoObject, object.class_id);
    }
  }
  for (int i = 0; i < std::ssize(truths); ++i) {
    if (!matcher.is_taken(i)) count(truths[i].class_id, kNoObject);
  }
}

void count_sizes(Assessment& assessment, const Example& example, const std::vector<Mistake>& mistakes,
                 const Blueprint& blueprint) {
  const double across = 1.0 * blueprint.input().w / example.size.width,
               down = 1.0 * blueprint.input().h / example.size.height;
  const double pixels = 1.0 * example.size.width * example.size.height *
                        (blueprint.letterbox() ? std::pow(std::min(across, down), 2) : across * down);
  const auto size_of = [&](const Label& truth) -> Assessment::OfSize& {
    return assessment.sizes[std::ranges::count_if(
        Assessment::kSizeLimits, [&](int limit) { return area(truth.box) * pixels >= limit * limit; })];
  };
  for (const Label& truth : example.truths) {
    ++size_of(truth).truths;
    ++size_of(truth).found;
  }
  for (const Mistake& mistake : mistakes) {
    if (mistake.truth && mistake.kind != Mistake::Kind::badly_outlined) --size_of(*mistake.truth).found;
  }
}

bool is_background(const Example& example) { return example.truths.empty() && example.ignored.empty(); }

// A threshold that suits only photos with objects in them lets false alarms through elsewhere. So background photos
// count towards it: those of the validation set, which `meter` has, or else some of the training set's.
void choose_threshold(Assessment& assessment, DetectionMeter meter, Predictor& predictor, ThreadPool& pool,
                      const Dataset& data) {
  constexpr int kMostPhotos = 100, kLeastPhotos = 5;
  const bool validated = std::ranges::count_if(data.valid.examples, is_background) >= kLeastPhotos;
  Split background = data.train.without_examples();
  for (const Example& example : (validated ? data.valid : data.train).examples) {
    if (is_background(example) && background.size() < kMostPhotos) background.examples.push_back(example);
  }
  std::vector<float> scores;
  predict_examples(predictor, pool, background, 0, background.size(), EvaluationOptions().predict,
                   [&](const Prediction& prediction) {
                     if (!validated) meter.add(prediction.objects, {});
                     for (const Detection& object : prediction.objects) scores.push_back(object.score);
                     return true;
                   });
  const float threshold = meter.scores().best_threshold;
  assessment.threshold = threshold;
  if (background.size() < kLeastPhotos) {
    assessment.background =
        "It has hardly seen a scene without its objects, so it may find them in any scene. Put photos of such "
        "scenes in a folder background/ of the dataset.";
    return;
  }
  const DetectionScores alarms{
      .background_images = background.size(),
      .false_alarms = static_cast<int>(std::ranges::count_if(scores, [&](float score) { return score > threshold; })),
      .threshold = threshold};
  assessment.background = formatted("It gives {}{}.", alarms.false_alarms_text(),
                                    validated ? "" : "; but it has learnt from those, so expect more in others");
}

}  // namespace

double score_on_training(Predictor& predictor, ThreadPool& pool, const Split& train,
                         const std::function<bool()>& should_stop) {
  constexpr int kSampled = 100;
  Split sample = train.without_examples();
  const int step = divide_up(train.size(), train.examples[0].patches.empty() ? kSampled : kSampled / 10);
  for (int i = 0; i < train.size(); i += step) sample.examples.push_back(train.examples[i]);
  const Scores scores = evaluate(predictor, pool, sample, {}, [&](const Prediction&) { return !should_stop(); });
  return scores.detector ? scores.detector->map50 : scores.value;
}

std::optional<Assessment> assess(Engine& engine, KeptOutputs* kept, const Dataset& data,
                                 const std::function<bool()>& should_stop) {
  const bool detector = facts_of(data.task()).has_boxes;
  const Split& split = data.valid;
  const auto truths_of = [&](const Example& example) {
    return detector ? example.truths : std::vector<Label>{{example.class_id, kWholePicture}};
  };

  Assessment assessment;
  std::vector<std::vector<OutlinedObject>> results;
  Predictor predictor(engine.parameters, kept);
  const std::unique_ptr<Meter> own_meter = predictor.task().meter({});
  DetectionMeter all(data.classes(), {}), reported(data.classes(), {.score_threshold = 0});
  predict_examples(predictor, engine.pool, split, 0, split.size(), EvaluationOptions().predict,
                   [&](Prediction& prediction) {
                     for (Detection& object : prediction.objects) object.box = detector ? object.box : kWholePicture;
                     const Example& example = split.examples[prediction.image];
                     all.add(prediction.objects, truths_of(example), example.ignored);
                     own_meter->add(prediction, split, prediction.image);
                     constexpr size_t kMostKept = 300;
                     prediction.objects.resize(
                         std::min(prediction.objects.size(), detector ? kMostKept + example.truths.size() : 1));
                     results.emplace_back(prediction.objects.begin(), prediction.objects.end());
                     return !should_stop();
                   });
  assessment.training_score = score_on_training(predictor, engine.pool, data.train, should_stop);
  if (std::ssize(results) < split.size() || should_stop()) return std::nullopt;
  assessment.scores = all.scores();
  if (detector) choose_threshold(assessment, all, predictor, engine.pool, data);

  for (int index = 0; index < split.size(); ++index) {
    const Example& example = split.examples[index];
    std::vector<OutlinedObject>& objects = results[index];
    std::vector<Mistake> mistakes = mistakes_in(split, index, objects, assessment.threshold);
    if (detector) count_sizes(assessment, example, mistakes, engine.blueprint);
    if (!detector && !mistakes.empty()) mistakes[0].found->box = {};
    std::ranges::move(mistakes, std::back_inserter(assessment.mistakes));
    std::erase_if(objects, [&](const Detection& object) { return object.score <= assessment.threshold.value_or(-1); });
    reported.add(objects, truths_of(example), example.ignored);
    count_confusions(objects, truths_of(example), example.ignored, assessment.confusions);
  }
  assessment.reported = reported.scores();
  const Scores scores = own_meter->scores();
  assessment.headline = predictor.task().headline(scores, data.names);
  if (assessment.threshold) {
    assessment.score = assessment.scores.map50;
    assessment.headline += formatted(", suggested threshold {:.2f}", *assessment.threshold);
  } else {
    assessment.score = scores.value;
    assessment.metric = predictor.task().metric().name;
    if (scores.threshold) assessment.sought_class = scores.threshold->class_id;
  }
  rank(assessment.mistakes);
  return assessment;
}

}  // namespace dusknet
