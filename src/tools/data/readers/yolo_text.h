// YOLO text: a file for each image, with a line for each object.
#pragma once

#include "tools/data/readers/readers.h"

namespace dusknet {

// Between spaces or commas. `expected` says, in an error, what the line should be.
std::vector<double> label_numbers(std::string_view line, const Place& place,
                                  const char* expected = "a label line is: class x y width height");

// Beside the image, or under labels/ in place of images/. Empty if there is none.
std::string find_label_file(const std::string& image);
// Whether it is empty or begins with a line of numbers, as a caption or a list does not.
bool looks_like_labels(const std::string& path);

struct RowRules {
  int classes;
  bool pose = false;
  const char* counter = "the cfg";  // who says how many classes there are
};
void read_labels(const std::string& path, RowRules rules, Example& example, Findings& findings);

}  // namespace dusknet
