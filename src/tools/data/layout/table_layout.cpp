#include "tools/data/layout/number_layout.h"

#include <algorithm>

#include "engine/core/file.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/layout/folder_layout.h"
#include "tools/data/layout/folders.h"
#include "tools/data/layout/paths.h"
#include "tools/data/names.h"
#include "tools/data/readers/number_table.h"
#include "tools/data/readers/yolo_text.h"

namespace dusknet {
namespace {

bool is_table(const Path& path) { return has_table_extension(path) && is_file(path); }

// Each with its split, by its folder or a word of its name. Where some have one, the others are no part of the data.
std::vector<std::pair<Path, std::optional<SplitName>>> tables_in(const Path& root) {
  std::vector<std::pair<Path, std::optional<SplitName>>> tables;
  for (const Path& entry : folder_entries(root)) {
    if (is_table(entry)) tables.emplace_back(entry, split_named_anywhere(lower_name(entry)));
    const std::optional<SplitName> split = split_named(lower_name(entry));
    for (const Path& inner : split || entry == images_in(root) ? folder_entries(entry) : std::vector<Path>()) {
      if (is_table(inner)) tables.emplace_back(inner, split);
    }
  }
  if (std::ranges::any_of(tables, [](const auto& table) { return table.second == SplitName::train; }))
    std::erase_if(tables, [](const auto& table) { return !table.second; });
  std::ranges::stable_sort(tables, {}, [](const auto& table) { return table.second; });
  return tables;
}

std::optional<DataLayout> table_layout(const std::string& path, std::string* lack) {
  DataLayout layout{.origin = path, .root = is_folder(path) ? path : folder_of(path), .format = Format::numbers};
  auto tables = tables_in(path);
  if (is_table(path)) tables.emplace_back(path, split_named_anywhere(lower_name(path)));
  if (tables.empty()) return std::nullopt;
  std::vector<std::string> photos = images_under(layout.root);
  std::erase_if(photos, [&](const std::string& photo) {
    return photo.find("/masks/", layout.root.size() - 1) != std::string::npos;
  });
  const DataLayout folders = split_folders(layout.root, [](const Path&) { return true; });
  for (const auto& [file, split] : tables) {
    Findings findings = layout.findings;
    NumberTable table = read_number_table(file, photos, split, findings);
    if (lack != nullptr && !table.lack.empty()) *lack = formatted("{} has {}", file.string(), table.lack);
    if (table.rows.empty()) continue;
    const auto count = static_cast<int>(table.rows[0].numbers.size());
    if (layout.classes > 0 && (table.names != layout.names || count != layout.classes || !split))
      fail(ErrorKind::data, {file},
           "and {} both have numbers for these photos{}; name the right one in place of the folder, or make them "
           "train.csv and valid.csv with the same columns",
           layout.names_source, split ? ", in different columns" : "");
    layout.findings = findings;
    layout.names = layout.keywords = table.names;
    layout.classes = count;
    layout.classes_place = {layout.names_source = file};
    for (NumberTable::Row& row : table.rows) {
      for (const SplitName name : kSplitNames) {
        if (!row.split && folders[name].exists() && row.photo.starts_with(folders[name].sources[0] + '/'))
          row.split = name;
      }
      const auto [entry, is_new] = layout.numbers.try_emplace(row.photo, row.numbers);
      if (is_new) layout[row.split.value_or(SplitName::train)].sources.push_back(row.photo);
      if (entry->second != row.numbers && !row.photo.empty())
        layout.findings.add_error({file, row.line}, "gives {} other numbers than an earlier row does; keep one",
                                  row.photo);
    }
  }
  if (layout.numbers.empty()) return std::nullopt;
  layout.findings.require_sound([&](const std::string& warning) { layout.findings.warnings.push_back(warning); });
  for (const std::string& photo : photos) {
    if (!layout.numbers.contains(photo)) layout.findings.count("a photo has no row, and is left out", {photo});
  }
  // One file of a split, named alone, is all that there is.
  if (std::ranges::count_if(layout.splits, &SplitFiles::exists) == 1)
    std::swap(layout[SplitName::train], *std::ranges::find_if(layout.splits, &SplitFiles::exists));
  return layout;
}

}  // namespace

std::optional<DataLayout> number_layout(const std::string& path, std::string* lack) {
  if (std::optional<DataLayout> layout = table_layout(path, lack)) return layout;
  if (!is_folder(path) && lower_extension(path) != ".data") return std::nullopt;
  DataLayout layout = is_folder(path) ? photo_folders(path) : darknet_layout(path);
  layout.format = Format::numbers;
  if (const std::vector<std::string> files = names_files_in({layout.root}); layout.names.empty() && !files.empty())
    layout.names = layout.keywords = read_names(layout.names_source = files[0]);
  Findings unreported;
  for (const SplitFiles& files : layout.splits) {
    for (const std::string& photo : list_images(files, unreported)) {
      const std::string file = find_label_file(photo);
      if (file.empty() || read_lines(file).empty() ||
          !std::ranges::any_of(read_start(file, 4), [](char letter) { return letter >= '0' && letter <= '9'; }))
        continue;
      layout.classes = static_cast<int>(numbers_in_file(file).size());
      layout.classes_place = {file};
      return layout;
    }
  }
  return std::nullopt;
}

}  // namespace dusknet
