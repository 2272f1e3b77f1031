// What every suite uses: assertions on messages and arrays, and seeded values.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/random.h"

#define CHECK_HAS(text, part)                                                  \
  do {                                                                         \
    const std::string checked_text = text;                                     \
    CHECK_MESSAGE(checked_text.find(part) != std::string::npos, checked_text); \
  } while (false)

#define CHECK_FAILS(statement, part) CHECK_HAS(error_of([&] { statement; }), part)

namespace dusknet {

using Values = std::vector<float>;

inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

struct Warnings {
  std::string text;
  Warn collect() {
    return [this](const std::string& warning) { text += warning + '\n'; };
  }
};

inline Random seeded(int seed) { return {static_cast<std::uint64_t>(seed), 0, 0, Purpose::synthetic}; }

Values random_values(size_t count, int seed, float low = -1, float high = 1);

// The largest difference, as a share of the largest expected value. Infinite if the sizes differ, or either has a NaN.
double difference(const Values& found, const Values& expected);

// The same, for the few tests that expect NaN: it must be at the same places in both.
double difference_with_nans(Values found, Values expected);
double dot(const Values& a, const Values& b);

}  // namespace dusknet
