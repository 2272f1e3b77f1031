#include "tools/train/example_order.h"

#include <bit>

namespace dusknet {

// A Feistel network permutes the numbers below a power of 4; repeating it until the result is in range permutes ours.
int example_at(std::uint64_t position, int examples, std::uint64_t seed) {
  const Random random(seed, position / examples, 0, Purpose::shuffle);
  const int half = static_cast<int>(std::bit_width(static_cast<unsigned>(examples)) + 1) / 2;
  std::uint64_t index = position % examples;
  do {
    for (int round = 0; round < 6; ++round) {
      const std::uint64_t low = index & ((1U << half) - 1), noise = random.branch(round).branch(low).below(1 << half);
      index = low << half | (index >> half ^ noise);
    }
  } while (index >= static_cast<std::uint64_t>(examples));
  return static_cast<int>(index);
}

ExampleOrder::ExampleOrder(const Split& split, const Blueprint& blueprint, const PhotoSet& left_out) {
  const bool by_class = blueprint.training().balances_classes && blueprint.task() == TaskKind::classify;
  std::map<int, std::vector<int>> groups;
  for (int i = 0; i < split.size(); ++i) {
    if (!left_out.contains(split.examples[i].content)) groups[by_class ? split.examples[i].class_id : 0].push_back(i);
  }
  for (auto& [id, group] : groups) groups_.push_back(std::move(group));
}

ExampleOrder::Turn ExampleOrder::at(std::uint64_t position, std::uint64_t seed) const {
  const std::uint64_t turn = position / groups_.size();
  const int chosen = example_at(position, static_cast<int>(groups_.size()), seed);
  const std::vector<int>& group = groups_[chosen];
  return {.example = group[example_at(turn, static_cast<int>(group.size()), seed + chosen)],
          .epoch = turn / group.size()};
}

}  // namespace dusknet
