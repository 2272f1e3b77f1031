// Paths written inside a dataset's files, which often name where it used to be.
#pragma once

#include "engine/core/text.h"
#include "tools/data/dataset.h"

namespace dusknet {

class PathResolver {
 public:
  // `folder` is that of the file that holds the paths.
  PathResolver(std::string folder, Findings& findings) : folder_(std::move(folder)), findings_(findings) {}

  // Under the folder, or from the working directory, where Darknet looks; or else the longest tail of the path that
  // exists under the folder. Empty if there is none.
  std::string find(std::string_view written, const Place& place);
  // Why find() gave nothing.
  Error missing(std::string_view written, const Place& place);

 private:
  std::vector<std::string> tries(std::string_view written) const;

  std::string folder_;
  Findings& findings_;
  std::optional<std::map<std::string, std::string>> by_name_;  // all that is under the folder
};

std::string folder_of(const std::string& file);
bool is_absolute_anywhere(std::string_view written);
std::string_view unquoted(std::string_view text);

// The files that a list names. Those that are not there become errors.
std::vector<std::string> read_list(const std::string& path, Findings& findings);

}  // namespace dusknet
