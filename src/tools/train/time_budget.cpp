#include "tools/train/time_budget.h"

#include <cmath>

namespace dusknet {

// The mean of the later steps' seconds, with none counted above one and a half times their median. So a pause or a busy
// moment costs only the time that it took, and is not expected again.
double TimeBudget::pace() const {
  constexpr size_t kMostTimedSteps = 1000;
  const auto count = static_cast<ptrdiff_t>(std::min(
      kMostTimedSteps, step_seconds_.size() - std::min(step_seconds_.size() / 2, 2 + step_seconds_.size() / 4)));
  std::vector<double> later(step_seconds_.end() - count, step_seconds_.end());
  std::ranges::sort(later);
  double sum = 0;
  for (const double seconds : later) sum += std::min(seconds, 1.5 * later[(count - 1) / 2]);
  return sum / static_cast<double>(count);
}

int TimeBudget::length(const Schedule& schedule, int step) const {
  constexpr double kValidationsAtEnd = 2;  // the last step's, and the report's
  const double step_seconds = pace(),
               saving = std::isfinite(save_seconds_) ? std::min(save_seconds_, step_seconds / 10) : 0;
  const double guess = validation_steps_ * step_seconds;
  const double validation = std::isfinite(validation_seconds_) ? std::min(validation_seconds_, 4 * guess) : guess;
  const double left = seconds_ - clock_.seconds() - kValidationsAtEnd * validation;
  const double fitting = step + left / (step_seconds + saving + validation / validate_every_);
  // While most of the time is left the pace may yet change, so the length stays open. It does for the first few steps
  // too, which touch new memory.
  constexpr size_t kTrustedSteps = 4;
  const bool early = step_seconds_.size() < kTrustedSteps || left > (1 - 0.8 * schedule.hold) * seconds_;
  const double least = std::ceil((step + (early ? 3 : 0)) / static_cast<double>(schedule.hold));
  return static_cast<int>(std::min<double>(std::max(fitting, least), most_steps_));
}

}  // namespace dusknet
