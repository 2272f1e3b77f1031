// Finds an image's class in its path.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace dusknet {

class ClassMatcher {
 public:
  explicit ClassMatcher(const std::vector<std::string>& keywords);
  // The class that names the image's folder, or else is a whole word of its name, or else names a folder further up.
  // Throws if there is none, or if the name holds several.
  int match(const std::string& path) const;

 private:
  int find(std::string_view word) const;
  std::map<std::string, int, std::less<>> classes_;
};

}  // namespace dusknet
