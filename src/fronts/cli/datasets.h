// Reading datasets, with progress on the console.
#pragma once

#include "fronts/cli/model_arguments.h"
#include "tools/inference/evaluation.h"

namespace dusknet {

// --holdout, --format and --background.
void declare_data(Flags& flags, DataChoices& choices);

// Whether a first argument is data, and not a cfg or a model.
bool is_dataset(const std::string& path);
void declare_flip(Flags& flags, std::optional<bool>& flip);

// The training split, with however many classes it has.
Dataset training_labels(const std::string& path, const DataChoices& choices, const Blueprint& blueprint,
                        const Hardware& hardware);

}  // namespace dusknet
