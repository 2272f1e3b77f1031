// The Hungarian method. Each row in turn finds the cheapest chain of reassignments that ends at a free column, by
// Dijkstra's search over costs that the prices keep from being negative. A row also has a column of its own, which
// means "alone". A search touches only the columns that it reaches, so rows that do not compete cost nothing.

#include "tools/vision/assignment.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace dusknet {

std::vector<int> best_assignment(const std::vector<std::vector<Candidate>>& candidates, int columns) {
  struct Reached {
    double distance = INFINITY, cost = 0;
    int from = -1;
    bool settled = false;
  };
  const auto rows = static_cast<int>(candidates.size());
  std::vector<int> column_of(rows, -1), row_of(columns + rows, -1);
  std::vector<double> prices(columns + rows), paid(rows);  // `paid` is the cost of a row's own column
  for (int start = 0; start < rows; ++start) {
    std::map<int, Reached> reached;
    int nearest = -1;
    for (int row = start; row >= 0; row = row_of[nearest]) {
      const double so_far = nearest < 0 ? 0 : reached[nearest].distance - paid[row] - prices[nearest];
      const auto reach = [&](int column, double cost) {
        Reached& known = reached[column];
        const double distance = so_far + cost + prices[column];
        if (!known.settled && distance < known.distance) known = {.distance = distance, .cost = cost, .from = row};
      };
      reach(columns + row, 0);
      for (const auto& [column, gain] : candidates[row]) {
        if (gain > 0) reach(column, -gain);
      }
      const auto open_distance = [](const auto& entry) {
        return entry.second.settled ? INFINITY : entry.second.distance;
      };
      nearest = std::ranges::min_element(reached, {}, open_distance)->first;
      reached[nearest].settled = true;
    }
    for (const auto& [column, known] : reached)
      prices[column] += known.settled ? reached[nearest].distance - known.distance : 0;
    for (int column = nearest; column >= 0;) {
      const int row = row_of[column] = reached[column].from;
      paid[row] = reached[column].cost;
      std::swap(column, column_of[row]);
    }
  }
  std::ranges::replace_if(
      column_of, [&](int column) { return column >= columns; }, -1);
  return column_of;
}

}  // namespace dusknet
