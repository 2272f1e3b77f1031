#pragma once

#include "tools/setup/training_run.h"

namespace dusknet {

// What `train` and Darknet's spellings of it share. Returns the exit status.
int train_on_console(RunRequest request);

}  // namespace dusknet
