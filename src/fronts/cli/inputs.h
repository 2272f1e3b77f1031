// What `predict` is pointed at, and the names of the files that it makes for each.
#pragma once

#include <string>
#include <vector>

namespace dusknet {

struct Input {
  std::string path;
  std::string stem;  // of its output files: unique, and with the folders below the one that was named
  bool video;

  std::string drawing_name() const;
};

// Folders and lists become their files. What cannot be found is reported, and sets `failed`.
std::vector<Input> expand_inputs(const std::vector<std::string>& words, bool& failed);
// Before any is drawn.
void check_drawings(const std::string& folder, const std::vector<Input>& inputs);

}  // namespace dusknet
