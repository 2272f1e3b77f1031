#include "fronts/cli/video/video_run.h"

#include "engine/core/file.h"
#include "fronts/cli/console.h"
#include "fronts/cli/platform/system.h"

namespace dusknet {

bool predict_video(Predictor& predictor, ThreadPool& pool, const VideoRun& run, const VisitFrame& visit) {
  constexpr int kFramesPerThread = 8;  // enough for threads to take whole frames, and end together
  const Stopwatch clock;
  const auto should_stop = [&] {
    return interrupted() || (run.most_seconds > 0 && clock.seconds() > run.most_seconds);
  };
  if (run.source.kind == VideoSource::Kind::file)
    InputFile{run.source.word};  // for the usual message if it cannot be read
  const VideoFacts probed = probe(run.source, should_stop);
  if (probed.live && !run.is_last)
    fail(ErrorKind::argument, {run.source.shown},
         "is live, so the inputs after it would never be reached; start one dusknet for each live source");
  VideoReader reader(run.source, probed,
                     {.every = run.with_skipped ? 1 : run.every,
                      .most_waiting = kFramesPerThread * pool.size(),
                      .retries = run.retries});
  ProgressBar bar(run.source.shown);
  std::int64_t done = 0, next_wanted = 0;
  const auto status = [&] {
    return formatted("{:.1f} frames a second{}", static_cast<double>(done) / clock.seconds(),
                     reader.facts().live ? formatted(", {} dropped", reader.dropped()) : "");
  };
  const auto take = [&] {
    std::vector<VideoFrame> frames;
    const auto sum_up = [&] {
      if (done > 0) note(formatted("{}: {} frames, {}", run.source.shown, done, status()));
    };
    try {
      frames = reader.take(should_stop);
    } catch (const Error&) {
      sum_up();
      throw;
    }
    if (frames.empty()) sum_up();
    return frames;
  };
  for (std::vector<VideoFrame> frames; !(frames = take()).empty(); frames.clear()) {
    const VideoFacts facts = reader.facts();
    std::vector<size_t> wanted;
    for (size_t i = 0; i < frames.size(); ++i) {
      if (run.with_skipped && frames[i].number < next_wanted) continue;
      wanted.push_back(i);
      next_wanted = frames[i].number + run.every;
    }
    size_t visited = 0;
    const auto visit_skipped = [&](size_t end) {
      for (; visited < end; ++visited) visit(frames[visited], nullptr, facts);
    };
    const auto load = [&](int i) { return reduced(frames[wanted[i]].picture, predictor.needed(run.options)); };
    predict_each(predictor, pool, static_cast<int>(wanted.size()), run.options, load,
                 [&](const Prediction& prediction) {
                   if (prediction.error) throw Error(*prediction.error);
                   visit_skipped(wanted[prediction.image]);
                   visit(frames[visited++], &prediction, facts);
                   ++done;
                   return !should_stop();
                 });
    if (!should_stop()) visit_skipped(frames.size());
    const double total = facts.seconds * facts.rate();
    bar.update(static_cast<int>(frames.back().number + 1), static_cast<int>(std::min(std::round(total), 2e9)),
               status());
  }
  return !interrupted() || reader.facts().live;
}

}  // namespace dusknet
