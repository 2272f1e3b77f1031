// YOLO text: a file for each image, with a line for each object.
#pragma once

#include "tools/data/readers/readers.h"

namespace dusknet {

// Between spaces or commas. `expected` says, in an error, what the line should be.
std::vector<double> label_numbers(std::string_view line, const Place& place,
                                  const char* expected = "a label line is: class x y width height");

// How many numbers a file's first line has: 0 if it is a caption or a list, and SIZE_MAX if the file is blank.
size_t leading_numbers(const std::string& path);
inline bool looks_like_labels(const std::string& path) { return leading_numbers(path) >= 5; }
// To within the rounding of different tools.
bool have_same_boxes(const std::string& path, const std::string& other_path);

struct RowRules {
  int classes;
  bool pose = false;
  bool keeps_outlines = false;
  const char* counter = "the cfg";  // who says how many classes there are
};
void read_labels(const std::string& path, RowRules rules, Example& example, Findings& findings);

}  // namespace dusknet
