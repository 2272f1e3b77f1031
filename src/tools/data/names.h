// Files of class names.
#pragma once

#include "tools/data/layout/folders.h"

namespace dusknet {

// A class on each line, or the `names` of a data.yaml.
std::vector<std::string> read_names(const std::string& path);

// The names files among these, the most trusted first.
std::vector<std::string> names_files_among(const std::vector<Path>& paths);
// The file with the most names, or nothing if there are no files. Throws if two give one class different names.
std::string longest_of_agreeing(const std::vector<std::string>& files);

// The first of `files` that has all of `needed`, with a warning for each before it. Empty if there is none.
std::string first_naming_all(const std::vector<std::string>& files, const std::vector<std::string>& needed,
                             Findings& findings);

// For messages, as in "cat, dog, ...".
std::string first_few(const std::vector<std::string>& names);

}  // namespace dusknet
