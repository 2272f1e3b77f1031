// Layouts in which a CSV gives each photo's class or numbers.

#include <algorithm>

#include "engine/core/text.h"
#include "tools/data/layout/layout.h"
#include "tools/data/readers/table.h"

namespace dusknet {
namespace {

// A table's split is that of its folder, or a word of its name. Beside a train.csv, a table with none is something
// else, such as a sample submission.
std::vector<PhotoIndex::Asker> tables_in(const Search& search) {
  std::vector<PhotoIndex::Asker> tables;
  for (const ListedFile* file : search.files_above_photos({".csv", ".tsv"}))
    tables.push_back({file, file->folder->split ? file->folder->split : NameParts(file->stem).split});
  if (std::ranges::count(tables, SplitName::train, &PhotoIndex::Asker::split) > 0)
    std::erase_if(tables, [](const PhotoIndex::Asker& table) { return !table.split; });
  std::ranges::stable_sort(tables, {}, &PhotoIndex::Asker::split);
  return tables;
}

std::optional<DataLayout> table_layout(Search& search, bool of_classes) {
  const std::vector<PhotoIndex::Asker> tables = tables_in(search);
  if (tables.empty()) return std::nullopt;
  const PhotoIndex index(search.photos);
  DataLayout layout{.origin = search.path};
  std::unordered_map<const ListedFile*, Table::Row> taken;
  std::map<std::string, int> numbers;
  std::vector<std::string> classes;
  std::set<std::pair<std::string, std::optional<SplitName>>> covered;
  for (const PhotoIndex::Asker& source : tables) {
    const std::string& file = source.file->path;
    Findings findings;
    const Table table = read_table(file, index, source, search.request, findings);
    if (!table.lack.empty() && (table.names_photos || search.only_file != nullptr))
      search.lack = formatted("{} has {}", file, table.lack);
    if (table.rows.empty() || table.has_classes != of_classes) continue;
    const int count = static_cast<int>(table.rows[0].numbers.size());
    const bool other_columns = layout.classes > 0 && (table.names != layout.names || count != layout.classes);
    if (other_columns || !covered.emplace(source.file->folder->place, source.split).second)
      fail(ErrorKind::data, {file},
           "and {} both label these photos{}; name the right one in place of the folder, or make them train.csv and "
           "valid.csv with the same columns",
           layout.origin, other_columns ? ", in different columns" : "");
    layout.findings.merge(findings);
    layout.accounted.insert(source.file);
    layout.names = layout.keywords = table.names;
    layout.classes = count;
    layout.origin = layout.names_source = layout.classes_place.file = file;
    layout.is_stated = table.is_stated;
    for (const Table::Row& row : table.rows) {
      const auto [earlier, is_new] = taken.try_emplace(row.photo, row);
      if (earlier->second.numbers != row.numbers || earlier->second.class_name != row.class_name)
        layout.findings.add_error({file, row.line}, "gives {} {} than an earlier row does; keep one", row.photo->path,
                                  of_classes ? "another class" : "other numbers");
      if (!is_new) continue;
      if (of_classes && std::ranges::count(split(" N/A #N/A n/a NaN nan", " "), row.class_name) > 0) {
        layout.leave_out(*row.photo, "a photo's row gives no class, so it is left out");
        continue;
      }
      // valid/ beside invalid/ is a class, and no split.
      const ListedFolder& folder = *row.photo->folder;
      const bool in_split = folder.split && folder.split_folder->names.back() != row.class_name;
      Example& example = layout.add(row.split.value_or(in_split ? *folder.split : SplitName::train), *row.photo);
      example.numbers = row.numbers;
      example.class_id = numbers.try_emplace(row.class_name, numbers.size()).first->second;
      if (numbers.size() > classes.size()) classes.push_back(row.class_name);
    }
  }
  if (taken.empty()) return std::nullopt;
  if (of_classes && classes.empty())
    fail(ErrorKind::data, {layout.origin}, "gives no photo a class; fill in its column of classes");
  for (std::map<std::string, std::string> spellings; const std::string& name : classes) {
    if (const std::string& first = spellings.try_emplace(lowered(name), name).first->second;
        first != name && name.size() > 1)
      layout.findings.add_error(
          {layout.origin}, "has both the classes '{}' and '{}'; write them alike, or name them apart", first, name);
  }
  if (of_classes) number_classes(classes, search.names_files(layout), layout);
  for (const ListedFile* photo : search.photos) {
    if (!layout.findings.errors.empty()) layout.accounted.insert(photo);  // its row may be a faulty one
    layout.leave_out(*photo, "a photo has no row, and is left out");
  }
  // One file of a split, named alone, is all that there is.
  if (!search.request.is_one_of_several && std::ranges::count_if(layout.splits, &SplitFiles::exists) == 1)
    std::swap(layout[SplitName::train], *std::ranges::find_if(layout.splits, &SplitFiles::exists));
  return layout;
}

}  // namespace

std::optional<DataLayout> class_table_layout(Search& search) { return table_layout(search, true); }
std::optional<DataLayout> number_table_layout(Search& search) { return table_layout(search, false); }

}  // namespace dusknet
