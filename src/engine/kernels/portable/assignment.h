// loss=dynamic: the predictions choose which slots, of all the heads, each truth trains. After SimOTA (Ge et al.,
// 2021).
//
// A truth's candidates are the slots whose cells' centres are inside it, and within 1.5 of their own cells of its
// centre. k is the sum of the 10 best overlaps between their boxes and the truth, rounded down, and at least 1. The
// truth takes the k with the highest  sqrt(objectness * its class's probability) * overlap^3.
// A slot that two truths take goes to the one that it overlaps more, and a truth that is left with none takes the best
// free slot near it.
#pragma once

#include "engine/kernels/portable/truths.h"

namespace dusknet {

// Two classes on one box train the same slots, and each of those learns both.
DUSK_PORTABLE inline bool share_a_box(const Label& a, const Label& b) { return iou(a.box, b.box) > 0.9F; }

// The truth that a slot is trained on.
struct SlotOwner {
  const Label* truth = nullptr;
  float overlap = 0;
};

struct AssignedHead {
  Head head;
  SlotOwner* owners;  // for each of its slots
};

struct SlotCandidate {
  SlotOwner* slot = nullptr;
  int head = 0;
  float overlap = 0, rank = -1;
};

// Best first. Those past k have no slot.
struct ChosenSlots {
  static constexpr int kMost = 10;
  SlotCandidate best[kMost];
  bool follows_another = false;  // an earlier truth has the same box
};

struct Assignment {
  const AssignedHead* heads = nullptr;
  int head_count = 0;
  TruthTable table = {};
  int images = 0;
  ChosenSlots* chosen = nullptr;  // for each truth

  // Calls visit(candidate) for the slots whose cells' centres are within `radius` cells of the truth's, and in
  // `within`.
  template <class Visit>
  DUSK_PORTABLE void for_candidates(int n, const Label& truth, float radius, const Box& within,
                                    const Visit& visit) const {
    for (const AssignedHead* own = heads; own != heads + head_count; ++own) {
      const Head& head = own->head;
      // Along one axis, the first and last cell. Cell i has its centre at i + 1/2.
      const auto range = [&](float centre, float side, int cells, int& first, int& last) {
        const float middle = centre * static_cast<float>(cells) - 0.5F,
                    reach = lesser(radius, side * static_cast<float>(cells) / 2);
        first = greater(static_cast<int>(std::ceil(middle - reach)), 0);
        last = lesser(static_cast<int>(std::floor(middle + reach)), cells - 1);
      };
      int left = 0, right = 0, top = 0, bottom = 0;
      range(clamped(truth.box.x, 0.0F, 1.0F), within.width, head.x.w, left, right);
      range(clamped(truth.box.y, 0.0F, 1.0F), within.height, head.x.h, top, bottom);
      for (int row = top; row <= bottom; ++row) {
        const size_t cell = (static_cast<size_t>(n) * head.x.h + row) * head.x.w;
        for (size_t i = (cell + left) * head.slots_per_cell; i < (cell + right + 1) * head.slots_per_cell; ++i) {
          const Slot slot = head.slot(i);
          const float overlap = iou(head.box(slot), truth.box),
                      score = head.objectness(slot) * head.probability(slot, truth.class_id);
          // A prediction that is not a number still ranks, so that the loss reports it.
          const float rank = std::sqrt(score) * overlap * overlap * overlap;
          visit(SlotCandidate{.slot = own->owners + i,
                              .head = static_cast<int>(own - heads),
                              .overlap = overlap > 0 ? overlap : 0,
                              .rank = rank > 0 ? rank : 0});
        }
      }
    }
  }
};

// One element is a truth.
struct ChooseSlots {
  static constexpr float kRadius = 1.5F;

  Assignment all;
  size_t truths;

  size_t count() const { return truths; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const Label& truth = all.table.truths[i];
    int n = 0;
    while (&truth >= all.table.end(n)) ++n;
    ChosenSlots chosen;
    for (const Label* earlier = all.table.begin(n); earlier != &truth; ++earlier)
      chosen.follows_another |= share_a_box(*earlier, truth);

    // A tiny or thin truth counts as 1.5 of the finest cells, so that it holds the centre of one.
    int across = 1, down = 1;
    for (int h = 0; h < all.head_count; ++h) {
      across = greater(across, all.heads[h].head.x.w);
      down = greater(down, all.heads[h].head.x.h);
    }
    const Box within{.width = greater(truth.box.width, kRadius / static_cast<float>(across)),
                     .height = greater(truth.box.height, kRadius / static_cast<float>(down))};
    float overlaps[ChosenSlots::kMost] = {};
    all.for_candidates(n, truth, kRadius, within, [&](SlotCandidate candidate) {
      float overlap = candidate.overlap;
      for (int place = 0; place < ChosenSlots::kMost; ++place) {
        if (overlap > overlaps[place]) exchange_values(overlap, overlaps[place]);
        if (candidate.rank > chosen.best[place].rank) exchange_values(candidate, chosen.best[place]);
      }
    });
    float sum = 0;
    for (const float overlap : overlaps) sum += overlap;
    for (int place = greater(static_cast<int>(sum), 1); place < ChosenSlots::kMost; ++place) chosen.best[place] = {};
    all.chosen[i] = chosen;
  }

  template <class T>
  DUSK_PORTABLE static void exchange_values(T& a, T& b) {
    const T kept = a;
    a = b;
    b = kept;
  }
};

// After ChooseSlots. One element is an image, whose truths are settled in order, so that every backend agrees.
struct SettleSlots {
  static constexpr float kWiderRadius = 2;

  Assignment all;

  size_t count() const { return all.images; }
  DUSK_PORTABLE void operator()(size_t image) const {
    const int n = static_cast<int>(image);
    for (const AssignedHead* own = all.heads; own != all.heads + all.head_count; ++own) {
      const size_t slots = own->head.slots() / all.images;
      for (size_t i = 0; i < slots; ++i) own->owners[image * slots + i] = {};
    }
    for (const Label* truth = all.table.begin(n); truth != all.table.end(n); ++truth) {
      const ChosenSlots& chosen = all.chosen[truth - all.table.truths];
      for (const SlotCandidate& candidate : chosen.best) {
        if (candidate.slot == nullptr || chosen.follows_another) break;
        if (candidate.slot->truth == nullptr || candidate.overlap > candidate.slot->overlap)
          *candidate.slot = {.truth = truth, .overlap = candidate.overlap};
      }
    }
    for (const Label* truth = all.table.begin(n); truth != all.table.end(n); ++truth) {
      if (is_trained(n, *truth)) continue;
      SlotCandidate best;
      all.for_candidates(n, *truth, kWiderRadius, {.width = 4, .height = 4}, [&](const SlotCandidate& candidate) {
        if (candidate.slot->truth == nullptr && candidate.rank > best.rank) best = candidate;
      });
      if (best.slot != nullptr) *best.slot = {.truth = truth, .overlap = best.overlap};
      all.chosen[truth - all.table.truths].best[0] = best;
    }
  }

  // Whether it, or a truth on the same box, has kept a slot.
  DUSK_PORTABLE bool is_trained(int n, const Label& truth) const {
    const bool follows = all.chosen[&truth - all.table.truths].follows_another;
    for (const Label* other = follows ? all.table.begin(n) : &truth; other <= &truth; ++other) {
      if (other != &truth && !share_a_box(*other, truth)) continue;
      for (const SlotCandidate& candidate : all.chosen[other - all.table.truths].best) {
        if (candidate.slot != nullptr && candidate.slot->truth == other) return true;
      }
    }
    return false;
  }
};

}  // namespace dusknet
