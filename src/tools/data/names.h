// Files of class names.
#pragma once

#include "tools/data/layout/layout.h"

namespace dusknet {

// A class on each line, or the `names` of a data.yaml.
std::vector<std::string> read_names(const std::string& path);

// The names files in these folders, the most trusted first.
std::vector<std::string> names_files_in(const std::vector<std::string>& folders);
// Those that lie with a split's images or labels.
std::vector<std::string> names_files_of(const SplitFiles& files);
// Throws, showing both, if two of the files give one class different names.
void require_agreement(const std::vector<std::string>& files);

// The first of `files` that has all of `needed`, with a warning for each before it. Empty if there is none.
std::string first_naming_all(const std::vector<std::string>& files, const std::vector<std::string>& needed,
                             Findings& findings);

// For messages, as in "cat, dog, ...".
std::string first_few(const std::vector<std::string>& names);

}  // namespace dusknet
