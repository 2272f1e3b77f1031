#include "support/checks.h"

#include <numeric>

namespace dusknet {

Values random_values(size_t count, int seed, float low, float high) {
  Values values(count);
  Random random = seeded(seed);
  for (float& value : values) value = random.uniform(low, high);
  return values;
}

double difference(const Values& found, const Values& expected) {
  if (found.size() != expected.size()) return INFINITY;
  float largest = 1e-30F, worst = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    if (std::isfinite(expected[i])) largest = std::max(largest, std::abs(expected[i]));
    if (found[i] == expected[i]) continue;
    if (!std::isfinite(found[i] - expected[i])) return INFINITY;
    worst = std::max(worst, std::abs(found[i] - expected[i]));
  }
  return worst / largest;
}

double difference_with_nans(Values found, Values expected) {
  for (size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
    if (std::isnan(found[i]) && std::isnan(expected[i])) found[i] = expected[i] = 0;
  }
  return difference(found, expected);
}

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::multiplies<double>());
}

}  // namespace dusknet
