// Both kinds work in place: they sort the entries and zero scores, and remove nothing.

#include <algorithm>

#include "interface.h"

namespace dusknet::darknet {
namespace {

float overlap(const Box& a, const Box& b) {
  const auto shared = [](float centre, float side, float other_centre, float other_side) {
    return std::max(0.0F, std::min(centre + side / 2, other_centre + other_side / 2) -
                              std::max(centre - side / 2, other_centre - other_side / 2));
  };
  const float both = shared(a.x, a.width, b.x, b.width) * shared(a.y, a.height, b.y, b.height);
  return both > 0 ? both / (a.width * a.height + b.width * b.height - both) : 0;
}

// Entries with no objectness go to the end, and stay there.
std::span<Candidate> live_ones(Candidate* all, int count) {
  return {all, std::stable_partition(all, all + std::max(count, 0),
                                     [](const Candidate& entry) { return entry.objectness != 0; })};
}

template <class Score, class Clear>
void suppress(std::span<Candidate> entries, float threshold, const Score& score, const Clear& clear) {
  const auto end =
      std::stable_partition(entries.begin(), entries.end(), [&](const Candidate& entry) { return score(entry) > 0; });
  std::stable_sort(entries.begin(), end, [&](const Candidate& a, const Candidate& b) { return score(a) > score(b); });
  for (auto better = entries.begin(); better != end; ++better) {
    for (auto worse = better + 1; worse != end && score(*better) > 0; ++worse) {
      if (overlap(better->box, worse->box) > threshold) clear(*worse);
    }
  }
}

}  // namespace

DARKNET_API void do_nms_sort(Candidate* all, int count, int classes, float threshold) {
  const std::span<Candidate> entries = live_ones(all, count);
  for (int c = 0; !entries.empty() && c < std::min(classes, entries[0].classes); ++c) {
    suppress(
        entries, threshold, [c](const Candidate& entry) { return entry.scores[c]; },
        [c](Candidate& entry) { entry.scores[c] = 0; });
  }
}

DARKNET_API void do_nms_obj(Candidate* all, int count, int /*classes*/, float threshold) {
  suppress(
      live_ones(all, count), threshold, [](const Candidate& entry) { return entry.objectness; },
      [](Candidate& entry) {
        entry.objectness = 0;
        std::fill_n(entry.scores, entry.classes, 0.0F);
      });
}

}  // namespace dusknet::darknet
