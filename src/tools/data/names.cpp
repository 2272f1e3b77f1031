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
  return names;
}

std::vector<std::string> names_files_in(const std::vector<std::string>& folders) {
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    const std::vector<Path> entries = folder_entries(folder);
    for (const std::string_view ending : {".names", "classes.txt", "_darknet.labels", ".yaml", ".yml"}) {
      for (const Path& entry : entries) {
        if (!lower_name(entry).ends_with(ending) || !is_file(entry) || lower_name(entry) == "predefined_classes.txt")
          continue;
        if ((!has_yaml_extension(entry) || is_data_yaml(entry)) && !read_names(entry).empty()) files.push_back(entry);
      }
    }
  }
  return files;
}

std::vector<std::string> names_files_of(const SplitFiles& files) {
  if (files.sources.empty() || !is_folder(files.sources[0])) return {};
  const Path images = files.sources[0], above = images.parent_path();
  if (lower_name(images) == "images") return names_files_in({images, above / "labels", above});
  if (lower_name(above) == "images")
    return names_files_in({images, above.parent_path() / "labels" / images.filename()});
  return names_files_in({images, images / "labels"});
}

void require_agreement(const std::vector<std::string>& files) {
  const std::vector<std::string> first = files.empty() ? std::vector<std::string>() : read_names(files[0]);
  for (const std::string& file : files) {
    const std::vector<std::string> other = read_names(file);
    const auto [ours, theirs] = std::ranges::mismatch(first, other);
    if (ours == first.end() || theirs == other.end()) continue;
    fail(ErrorKind::data, {files[0]},
         "has [{}], but {} has [{}], so class {} is both '{}' and '{}'; renumber the labels to one of them, and remove "
         "the other",
         first_few(first), file, first_few(other), ours - first.begin(), *ours, *theirs);
  }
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

}  // namespace dusknet
