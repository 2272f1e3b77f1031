// The choices of a run whose body is frozen, and runs once for each view. docs/training.md gives the rules and their
// reasons.
#pragma once

#include "tools/data/dataset.h"
#include "tools/setup/run_request.h"

namespace dusknet {

struct KeptChoices {
  Size size;
  int views, steps;
  int folds;             // 0 where some photos are validated on
  double photo_seconds;  // that one prediction will take on this machine
  bool fits;             // the time and the memory; if not, these are the least that will do

  // That would make the same choices again.
  std::string flags() const;
};

// `network` has its head, and any size. With `continues` it has been trained: it keeps its size, and its head cannot be
// cross-validated. A size or a number of views in the request holds.
KeptChoices choose_kept(const Blueprint& network, const Dataset& data, const RunRequest& request, bool continues,
                        Communicator& ranks);

// The network at that size, with the schedule and the outputs for the data.
Blueprint adapt_kept(const Blueprint& network, const Dataset& data, const KeptChoices& choices,
                     std::optional<bool> flip);

}  // namespace dusknet
