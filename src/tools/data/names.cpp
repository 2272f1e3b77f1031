#include "tools/data/names.h"

#include <algorithm>
#include <set>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "tools/data/class_names.h"
#include "tools/data/layout/data_yaml.h"
#include "tools/data/layout/folders.h"

namespace dusknet {

std::string first_few(const std::vector<std::string>& names) {
  constexpr size_t kShown = 8;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i) list += (i > 0 ? ", " : "") + names[i];
  return names.size() > kShown ? list + ", ..." : list;
}

std::vector<std::string> read_names(const std::string& path) {
  if (has_yaml_extension(path)) return tidied_names(yaml_layout(path).names);
  std::vector<std::string> names;
  for (Line& line : read_lines(path)) names.push_back(std::move(line.text));
  return tidied_names(names);
}

std::string first_naming_all(const std::vector<std::string>& files, const std::vector<std::string>& needed,
                             Findings& findings) {
  for (const std::string& file : files) {
    if (file.empty()) continue;
    const std::vector<std::string> names = read_names(file);
    const std::set<std::string> named(names.begin(), names.end());
    const auto unnamed = std::ranges::find_if(needed, [&](const std::string& name) { return !named.contains(name); });
    if (unnamed == needed.end()) return file;
    findings.warnings.push_back(
        located({file}, formatted("does not name '{}', so it does not number the classes", *unnamed)));
  }
  return "";
}

std::vector<std::string> names_files_among(const std::vector<Path>& paths) {
  std::vector<std::string> files;
  for (const std::string_view ending : {".names", "classes.txt", "_darknet.labels", ".yaml", ".yml"}) {
    for (const Path& path : paths) {
      const std::string name = lower_name(path);
      if (!name.ends_with(ending) || name == "predefined_classes.txt" || !is_file(path)) continue;
      if ((!has_yaml_extension(path) || is_data_yaml(path)) && !read_names(path).empty()) files.push_back(path);
    }
  }
  return files;
}

std::string longest_of_agreeing(const std::vector<std::string>& files) {
  std::string longest;
  std::vector<std::string> names;
  for (const std::string& file : files) {
    std::vector<std::string> other = read_names(file);
    const auto [ours, theirs] = std::ranges::mismatch(names, other);
    if (ours != names.end() && theirs != other.end())
      fail(ErrorKind::data, {longest},
           "has [{}], but {} has [{}], so class {} is both '{}' and '{}'; renumber the labels to one of them, and "
           "remove "
           "the other",
           first_few(names), file, first_few(other), ours - names.begin(), *ours, *theirs);
    if (other.size() <= names.size()) continue;
    longest = file;
    names = std::move(other);
  }
  return longest;
}

}  // namespace dusknet
