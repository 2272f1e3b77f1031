#include "tools/data/readers/number_table.h"

#include <algorithm>
#include <set>

#include "tools/data/class_names.h"
#include "tools/data/layout/folders.h"
#include "tools/data/readers/yolo_text.h"
#include "tools/formats/csv.h"

namespace dusknet {
namespace {

using Cells = std::vector<std::string>;

class PhotoIndex {
 public:
  struct Found {
    std::vector<std::string> photos;  // a few at most
    bool by_folder;                   // more than the file's name was matched
  };

  PhotoIndex(const std::vector<std::string>& photos, std::optional<SplitName> split) : split_(split) {
    for (const std::string& photo : photos) {
      for (std::string_view tail = photo; !tail.empty(); tail = after_first_folder(tail)) {
        by_tail_.emplace(key(tail), &photo);
        by_tail_.emplace(key(tail.substr(0, tail.rfind('.'))), &photo);
      }
    }
  }

  // By the longest tail of the cell that any photo has.
  Found find(std::string cell) const {
    constexpr size_t kMostTried = 8;
    std::ranges::replace(cell, '\\', '/');
    std::string_view tail = cell;
    while (!tail.empty() && !by_tail_.contains(key(tail))) tail = after_first_folder(tail);
    std::vector<std::string> any, exact, in_split;
    for (auto [entry, end] = by_tail_.equal_range(key(tail)); entry != end && any.size() < kMostTried; ++entry) {
      const std::string& photo = any.emplace_back(*entry->second);
      if (photo.ends_with(formatted("/{}", tail))) exact.push_back(photo);
      if (split_ && split_of_photo(photo) == split_) in_split.push_back(photo);
    }
    if (exact.size() == 1) in_split = exact;
    return {.photos = in_split.empty() ? any : in_split, .by_folder = tail.find('/') != std::string::npos};
  }

 private:
  static std::string_view after_first_folder(std::string_view path) {
    return path.substr(std::min(path.find('/'), path.size() - 1) + 1);
  }
  // Windows does not mind letter case, and a spreadsheet drops a number's leading zeros.
  static std::string key(std::string_view tail) {
    while (tail.size() > 1 && tail[0] == '0' && tail.find_first_not_of("0123456789") == std::string::npos)
      tail.remove_prefix(1);
    return lowered(tail);
  }

  std::optional<SplitName> split_;
  std::multimap<std::string, const std::string*> by_tail_;
};

struct Sheet {
  char separator = ',';
  std::vector<Cells> rows;  // none is blank
  std::vector<int> lines;
};

Sheet read_sheet(const std::string& path) {
  std::vector<Line> lines = read_lines(path);
  if (!lines.empty() && lowered(lines[0].text).starts_with("sep=")) lines.erase(lines.begin());  // a hint for Excel
  Sheet sheet;
  for (const char other : {';', '\t'}) {
    const auto has_it = [&](const Line& line) { return line.text.find(other) != std::string::npos; };
    if (!lines.empty() && has_it(lines[0]) && 2 * std::ranges::count_if(lines, has_it) > std::ssize(lines))
      sheet.separator = other;
  }
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    auto [number, text] = *line;
    bool open = false;
    for (csv_cells(text, sheet.separator, &open); open && line + 1 != lines.end();
         open = std::ranges::count(line->text, '"') % 2 == 0)
      text += ' ' + (++line)->text;
    Cells cells = csv_cells(text, sheet.separator);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    sheet.rows.push_back(std::move(cells));
    sheet.lines.push_back(number);
  }
  return sheet;
}

// pandas writes its row numbers under no heading, and then reads that as "Unnamed: 0".
bool heads_row_numbers(const std::string& heading) { return heading.empty() || heading.starts_with("Unnamed: "); }

// Where commas do not part the cells, they are decimal commas.
std::optional<double> number_in(std::string cell, char separator) {
  if (separator != ',') std::ranges::replace(cell, ',', '.');
  return parse_number(cell);
}

// A column of 900 and 1,100 or 1.100 may have been shown with its thousands set apart. One of 2 and 1.125 was not.
void refuse_grouped_digits(const Sheet& sheet, size_t column, const std::string& path) {
  double largest_whole = 0, largest_other = 0;
  size_t example = 0;
  for (size_t i = 0; i < sheet.rows.size(); ++i) {
    const std::string cell = column < sheet.rows[i].size() ? sheet.rows[i][column] : "";
    const double size = std::abs(number_in(cell, sheet.separator).value_or(0));
    const size_t mark = cell.find_first_of(".,");
    if (size > 0 && mark != std::string::npos && (mark + 4 != cell.size() || size < 1)) return;
    double& largest = mark == std::string::npos ? largest_whole : largest_other;
    if (mark != std::string::npos && size > largest) example = i;
    largest = std::max(largest, size);
  }
  if (sheet.separator != ',' && largest_other > 0 && largest_whole > 10 * largest_other && largest_whole < 1000)
    fail(ErrorKind::data, {path, sheet.lines[example]},
         "'{}' could be a decimal, or over a thousand; save the numbers with no separator of thousands, or with a "
         "fourth decimal",
         sheet.rows[example][column]);
}

// The one that names most photos. A file name counts for more than a bare number that happens to be a photo's, and
// among those the heading decides.
std::optional<size_t> photo_column(const std::vector<Cells>& rows, const PhotoIndex& photos) {
  constexpr size_t kSampled = 200;
  std::optional<size_t> best;
  for (size_t column = 0, most = 0; column < rows[0].size(); ++column) {
    const std::string heading = lowered(rows[0][column]);
    size_t for_a_number = heads_row_numbers(rows[0][column]) ? 1 : 2, points = 0;
    for (const char* word : {"id", "image", "img", "photo", "file", "name", "frame"}) {
      if (heading.starts_with(word) || heading.ends_with(word)) for_a_number = 8;
    }
    std::set<std::string> named;
    for (const Cells& row : std::span(rows).first(std::min(rows.size(), kSampled))) {
      if (column < row.size() && !photos.find(row[column]).photos.empty() && named.insert(row[column]).second)
        points += parse_number(row[column]) ? for_a_number : kSampled;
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
  const Sheet sheet = read_sheet(path);
  const std::vector<Cells>& rows = sheet.rows;
  const char separator = sheet.separator;
  const PhotoIndex index(photos, split);
  const std::optional<size_t> naming = rows.empty() ? std::nullopt : photo_column(rows, index);
  if (!naming) return {.lack = "no column that names the photos in its folder or below"};
  const Cells& heading = rows[0];
  const bool has_header = index.find(heading[*naming]).photos.empty() && !has_image_extension(heading[*naming]) &&
                          !parse_number(heading[*naming]);

  NumberTable table;
  std::vector<size_t> columns;
  std::optional<size_t> splitting;
  for (size_t column = 0; column < heading.size(); ++column) {
    if (column == *naming || (has_header && heads_row_numbers(heading[column]))) continue;
    const auto most_cells = [&](const auto& test) {
      const auto passes = [&](const Cells& row) { return column < row.size() && test(row[column]); };
      return 2 * std::ranges::count_if(rows, passes) >= std::ssize(rows);
    };
    if (most_cells([&](const std::string& cell) { return number_in(cell, separator).has_value(); })) {
      refuse_grouped_digits(sheet, column, path);
      columns.push_back(column);
      if (has_header) table.names.push_back(heading[column]);
    } else if (most_cells([](const std::string& cell) { return split_named(lowered(cell)).has_value(); })) {
      splitting = column;
    } else {
      findings.warnings.push_back(located(
          {path}, formatted("column {}, '{}', is not of numbers, and is left out", column + 1, heading[column])));
    }
  }
  if (columns.empty())
    return {.lack = "no column of plain numbers, with no units, percent signs or separators of thousands"};
  table.names = tidied_names(table.names);

  // Paths from another machine are known by their file names alone. But where folders match, they must always.
  const bool folders_match = std::ranges::any_of(
      rows, [&](const Cells& row) { return *naming < row.size() && index.find(row[*naming]).by_folder; });
  for (size_t i = has_header ? 1 : 0; i < rows.size(); ++i) {
    const Cells& row = rows[i];
    const Place place{path, sheet.lines[i]};
    if (row.size() != heading.size())
      fail(ErrorKind::data, place,
           "has {} cells, but the first line has {}; write decimals with a point, and quote a cell that holds '{}'",
           row.size(), heading.size(), separator);
    auto [found, by_folder] = index.find(row[*naming]);
    if (folders_match && !by_folder && row[*naming].find_first_of("/\\") != std::string::npos) found.clear();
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

std::vector<float> numbers_in_file(const std::string& file) {
  std::vector<float> numbers;
  for (const auto& [line, text] : read_lines(file)) {
    for (const double number :
         label_numbers(text, {file, line}, "the file must hold the photo's numbers, and nothing else"))
      numbers.push_back(checked_number(number, {file, line}));
  }
  return numbers;
}

}  // namespace dusknet
