#include "data/readers/number_table.h"

#include <algorithm>
#include <set>

#include "data/class_names.h"
#include "data/layout/folders.h"
#include "formats/csv.h"

namespace dusknet {
namespace {

using Cells = std::vector<std::string>;

class PhotoIndex {
 public:
  PhotoIndex(const std::vector<std::string>& photos, std::optional<SplitName> split) : split_(split) {
    for (const std::string& photo : photos) {
      for (std::string_view tail = photo; !tail.empty(); tail = after_first_folder(tail)) {
        by_tail_.emplace(tail, &photo);
        by_tail_.emplace(tail.substr(0, tail.rfind('.')), &photo);
      }
    }
  }

  // By the longest tail of the cell that any photo has. It stops at two.
  std::vector<std::string> find(std::string cell) const {
    std::ranges::replace(cell, '\\', '/');
    std::string_view tail = cell;
    while (!tail.empty() && !by_tail_.contains(tail)) tail = after_first_folder(tail);
    std::vector<std::string> any, in_split;
    for (auto [entry, end] = by_tail_.equal_range(tail); entry != end && any.size() < kMostTried; ++entry) {
      any.push_back(*entry->second);
      if (split_ && split_of_photo(any.back()) == split_) in_split.push_back(any.back());
    }
    return in_split.empty() ? any : in_split;
  }

 private:
  static constexpr size_t kMostTried = 8;
  static std::string_view after_first_folder(std::string_view path) {
    return path.substr(std::min(path.find('/'), path.size() - 1) + 1);
  }

  std::optional<SplitName> split_;
  std::multimap<std::string_view, const std::string*> by_tail_;
};

// Where commas do not part the cells, they are decimal commas.
std::optional<double> number_in(std::string cell, char separator) {
  if (separator != ',') std::ranges::replace(cell, ',', '.');
  return parse_number(cell);
}

// The one that names most photos; a file name counts for more than a bare number that happens to be a photo's. A column
// with no heading is the row numbers that pandas writes.
std::optional<size_t> photo_column(const std::vector<Cells>& rows, const PhotoIndex& photos) {
  constexpr size_t kSampled = 200;
  std::optional<size_t> best;
  for (size_t column = 0, most = 0; column < rows[0].size(); ++column) {
    std::set<std::string> named;
    size_t points = 0;
    for (const Cells& row : std::span(rows).first(std::min(rows.size(), kSampled))) {
      if (column < row.size() && !photos.find(row[column]).empty() && named.insert(row[column]).second)
        points += parse_number(row[column]) ? (rows[0][column].empty() ? 1 : 2) : kSampled;
    }
    if (points > most) best = column;
    most = std::max(most, points);
  }
  return best;
}

}  // namespace

float checked_number(double number, const Place& place) {
  constexpr double kLargest = 1e30;
  if (std::abs(number) > kLargest)
    fail(ErrorKind::data, place, "{} is past the limit of 1e30; use larger units", number);
  return static_cast<float>(number);
}

NumberTable read_number_table(const std::string& path, const std::vector<std::string>& photos,
                              std::optional<SplitName> split, Findings& findings) {
  const std::vector<Line> lines = read_lines(path);
  if (lines.empty()) return {};
  char separator = ',';
  for (const char other : {';', '\t'}) {
    if (csv_cells(lines[0].text, other).size() > 1 && csv_cells(lines.back().text, other).size() > 1) separator = other;
  }
  std::vector<Cells> rows;
  rows.reserve(lines.size());
  for (const Line& line : lines) rows.push_back(csv_cells(line.text, separator));
  const PhotoIndex index(photos, split);
  const std::optional<size_t> naming = photo_column(rows, index);
  if (!naming) return {};
  const Cells& heading = rows[0];
  const bool has_header =
      index.find(heading[*naming]).empty() && !has_image_extension(heading[*naming]) && !parse_number(heading[*naming]);

  NumberTable table;
  std::vector<size_t> columns;
  std::optional<size_t> splitting;
  for (size_t column = 0; column < heading.size(); ++column) {
    if (column == *naming || (has_header && (heading[column].empty() || heading[column].starts_with("Unnamed: "))))
      continue;
    const auto most_cells = [&](const auto& test) {
      const auto passes = [&](const Cells& row) { return column < row.size() && test(row[column]); };
      return 2 * std::ranges::count_if(rows, passes) >= std::ssize(rows);
    };
    if (most_cells([&](const std::string& cell) { return number_in(cell, separator).has_value(); })) {
      columns.push_back(column);
      if (has_header) table.names.push_back(heading[column]);
    } else if (most_cells([](const std::string& cell) { return split_named(lowered(cell)).has_value(); })) {
      splitting = column;
    } else {
      findings.warnings.push_back(located(
          {path}, formatted("column {}, '{}', is not of numbers, and is left out", column + 1, heading[column])));
    }
  }
  table.names = tidied_names(table.names);

  for (size_t i = has_header ? 1 : 0; i < rows.size() && !columns.empty(); ++i) {
    const Cells& row = rows[i];
    const Place place{path, lines[i].number};
    if (std::ranges::all_of(row, &std::string::empty)) continue;
    if (row.size() != heading.size())
      fail(ErrorKind::data, place,
           "has {} cells, but the first line has {}; write decimals with a point, and quote a cell that holds '{}'",
           row.size(), heading.size(), separator);
    const std::vector<std::string> found = index.find(row[*naming]);
    if (found.empty())
      findings.add_error(place, "there is no photo '{}' in this folder or below it; add it, or remove this line",
                         row[*naming]);
    if (found.size() > 1)
      findings.add_error(place, "'{}' could be {} or {}; write its folder and ending too", row[*naming], found[0],
                         found[1]);
    NumberTable::Row own{.photo = found.empty() ? "" : found[0],
                         .split = splitting ? split_named(lowered(row[*splitting])) : split,
                         .line = place.line};
    if (splitting && !own.split)
      findings.add_error(place, "'{}' is not a split; use train, valid or test", row[*splitting]);
    for (const size_t column : columns) {
      const std::optional<double> number = number_in(row[column], separator);
      if (!number)
        findings.add_error(place, "'{}' in column {} is not a number; mend it, or remove this line", row[column],
                           column + 1);
      own.numbers.push_back(checked_number(number.value_or(0), place));
    }
    table.rows.push_back(std::move(own));
  }
  return table;
}

}  // namespace dusknet
