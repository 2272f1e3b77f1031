#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dusknet {

// The exit status; or nothing, if the words are not one of Darknet's commands.
std::optional<int> run_darknet_spelling(const std::vector<std::string>& line);

}  // namespace dusknet
