// The names of classes: keeping them fit for a file, and knowing one class under two spellings.
#pragma once

#include <string>
#include <vector>

namespace dusknet {

// Each as a line of a names file gives it back. One with nothing left becomes its number, and names that differed
// still do.
std::vector<std::string> tidied_names(const std::vector<std::string>& names);

constexpr int kNoClass = -1;
// For each of `names`, its place among `known`, or kNoClass. The same spelling comes first. After that, letter case,
// spaces, hyphens and underscores do not count, and Darknet's spellings of COCO's classes are COCO's.
std::vector<int> match_classes(const std::vector<std::string>& names, const std::vector<std::string>& known);

}  // namespace dusknet
