// Gives each truth its slots, in all the heads that have loss=dynamic, before any of them runs backward.
#pragma once

#include "engine/layers/common/head.h"

namespace dusknet {

class SlotAssigner {
 public:
  using Heads = std::vector<std::pair<const HeadLayer*, LayerState*>>;

  // After the heads have been reshaped.
  void bind(const Heads& heads, const Backend& backend) {
    std::vector<AssignedHead> bound;
    for (const auto& [layer, state] : heads) {
      bound.push_back({.head = layer->head(state->x[0], state->anchors.data()), .owners = HeadLayer::owners(*state)});
      images_ = state->x[0].n;
    }
    head_count_ = static_cast<int>(bound.size());
    if (head_count_ > 0) heads_.assign(backend, bound);
  }

  Assignment run(const Pass& pass, size_t truths) {
    if (head_count_ == 0) return {};
    const Assignment all{.heads = heads_.data(),
                         .head_count = head_count_,
                         .table = pass.truths,
                         .images = images_,
                         .chosen = chosen_.reserve(pass.backend, truths)};
    if (truths > 0) pass.run(ChooseSlots{.all = all, .truths = truths});
    pass.run(SettleSlots{.all = all});
    return all;
  }

 private:
  Buffer<AssignedHead> heads_;
  Buffer<ChosenSlots> chosen_;
  int head_count_ = 0, images_ = 0;
};

}  // namespace dusknet
