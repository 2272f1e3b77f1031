#pragma once

#include <vector>

namespace dusknet {

// A column that a row could be paired with.
struct Candidate {
  int column;
  float gain;
};

// The pairing of rows and columns with the greatest total gain, in which each row's column is given, or -1. Pairs with
// no gain stay apart. `candidates` is [row].
std::vector<int> best_assignment(const std::vector<std::vector<Candidate>>& candidates, int columns);

}  // namespace dusknet
