#include "tools/train/distributed/validation.h"

namespace dusknet {

std::optional<Scores> evaluate_on_ranks(Predictor& predictor, ThreadPool& pool, const Split& split,
                                        const EvaluationOptions& options, const std::function<bool()>& should_stop,
                                        Communicator& ranks, std::exception_ptr& failure) {
  // Masks are too large to send, so for them every rank scores every image.
  const int parts = predictor.task().facts().has_map ? 1 : ranks.size, own = ranks.rank % parts;
  const auto first = [&](int part) { return static_cast<int>(std::int64_t{split.size()} * part / parts); };
  const std::unique_ptr<Meter> meter = predictor.task().meter(options.rules);
  std::vector<std::vector<Detection>> found(split.size());
  bool stopped = false;
  try {
    predict_examples(predictor, pool, split, first(own), first(own + 1), options.predict, [&](Prediction& prediction) {
      if (parts == 1) meter->add(prediction, split, prediction.image);
      if (parts > 1) found[prediction.image] = std::move(prediction.objects);
      return !(stopped = should_stop());
    });
  } catch (const Error&) {
    if (!failure) failure = std::current_exception();
  }
  if (ranks.anyone(stopped || failure)) return std::nullopt;
  for (int rank = 0; rank < parts && parts > 1; ++rank) {
    for (int i = first(rank); i < first(rank + 1); ++i) {
      ranks.broadcast(found[i], rank);
      meter->add({.objects = std::exchange(found[i], {})}, split, i);
    }
  }
  return meter->scores();
}

}  // namespace dusknet
