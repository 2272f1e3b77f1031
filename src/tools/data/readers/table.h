// A CSV with a row for each photo: its name, and its numbers.
#pragma once

#include "tools/data/dataset.h"

namespace dusknet {

struct NumberTable {
  struct Row {
    std::string photo;
    std::vector<float> numbers;
    std::optional<SplitName> split;  // where a column says it
    int line;
  };
  std::vector<std::string> names = {};  // empty if it has no header
  std::vector<Row> rows = {};
  std::string lack = {};  // why there are no rows
};

// `photos` are those that it may name, by any tail of their paths, with or without the ending. Of several that fit, it
// takes the one in a folder of the table's `split`. There are no rows if it is no such table.
NumberTable read_number_table(const std::string& path, const std::vector<std::string>& photos,
                              std::optional<SplitName> split, Findings& findings);

// One photo's, from a text file of its own.
std::vector<float> numbers_in_file(const std::string& file);

// Refuses one that a float cannot hold, with its square.
float checked_number(double number, const Place& place);

}  // namespace dusknet
