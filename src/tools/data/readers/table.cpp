#include "tools/data/readers/table.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "engine/core/text.h"
#include "tools/data/class_names.h"
#include "tools/data/readers/readers.h"
#include "tools/formats/csv.h"
#include "tools/vision/bitmap.h"

namespace dusknet {
namespace {

using Cells = std::vector<std::string>;
constexpr size_t kSampledRows = 200;

struct Sheet {
  char separator = ',';
  size_t photo_column = 0;
  Cells heading = {};            // empty if there is none
  std::vector<Cells> rows = {};  // none is blank
  std::vector<int> lines = {};

  std::string cell(size_t row, size_t column) const { return column < rows[row].size() ? rows[row][column] : ""; }
  // Where commas do not part the cells, they are decimal commas. 45% is 45.
  std::optional<double> number(size_t row, size_t column) const {
    std::string text = cell(row, column);
    if (text.ends_with('%')) text.pop_back();
    if (separator != ',') std::ranges::replace(text, ',', '.');
    return parse_number(trimmed(text));
  }
  // The share of the rows, by their numbers, that pass the test.
  double share(const std::function<bool(size_t)>& test) const {
    size_t passed = 0;
    for (size_t row = 0; row < rows.size(); ++row) passed += test(row) ? 1 : 0;
    return static_cast<double>(passed) / static_cast<double>(rows.size());
  }
};

// Whether a heading is one of `words`, whatever its letter case and punctuation.
bool is_headed(const std::string& heading, std::string_view words) {
  std::string letters = lowered(heading);
  std::erase_if(letters,
                [](char letter) { return std::string_view(" _-.:#0123456789").find(letter) != std::string::npos; });
  return std::ranges::count(split(words, " "), letters) > 0;
}

// pandas writes its row numbers under no heading, and then reads that as "Unnamed: 0".
bool heads_row_numbers(const std::string& heading) {
  return is_headed(heading, " unnamed no nr sno srno row index idx");
}

// Chooses the separator and the column under which most cells name photos. A file name counts for more than a bare
// number that happens to be a photo's, and among those the heading decides.
std::optional<Sheet> find_photo_column(std::span<const Line> lines, const PhotoIndex& photos) {
  std::optional<Sheet> best;
  size_t most = 0;
  for (const char separator : {';', '\t', ','}) {
    std::map<size_t, std::set<std::string>> named;
    std::map<size_t, std::string> headings;
    bool parts_cells = false;
    for (const Line& line : lines.first(std::min(lines.size(), kSampledRows))) {
      const Cells cells = csv_cells(line.text, separator);
      parts_cells |= cells.size() > 1;
      for (size_t column = 0; column < cells.size(); ++column) {
        if (!photos.find(cells[column]).photos.empty()) named[column].insert(cells[column]);
        if (!named.contains(column)) headings[column] = lowered(cells[column]);
      }
    }
    for (const auto& [column, cells] : named) {
      const std::string& heading = headings[column];
      size_t for_a_number = heads_row_numbers(heading) ? 1 : 2, points = 0;
      for (const char* word : {"id", "image", "img", "photo", "file", "name", "frame"}) {
        if (heading.starts_with(word) || heading.ends_with(word)) for_a_number = 8;
      }
      for (const std::string& cell : cells) points += parse_number(cell) ? for_a_number : kSampledRows;
      if (points <= most || !parts_cells) continue;
      best = {.separator = separator, .photo_column = column};
      most = points;
    }
  }
  return best;
}

// The heading is the line before the first photo's. Any lines above it are a title.
void read_rows(Sheet& sheet, const std::vector<Line>& lines, const PhotoIndex& photos, const std::string& path,
               Findings& findings) {
  const auto is_of_a_photo = [&](const Cells& cells) {
    const std::string name = sheet.photo_column < cells.size() ? cells[sheet.photo_column] : "";
    return cells.size() > 1 && (has_image_extension(name) || parse_number(name) || !photos.find(name).photos.empty());
  };
  const auto filled = [](const Cells& cells) { return std::ssize(cells) - std::ranges::count(cells, ""); };
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    auto [number, text] = *line;
    bool open = false;
    for (csv_cells(text, sheet.separator, &open); open; open = std::ranges::count(line->text, '"') % 2 == 0) {
      // A quoted cell may go on over several lines, but not over another photo's.
      if (++line == lines.end() || is_of_a_photo(csv_cells(line->text, sheet.separator)))
        fail(ErrorKind::data, {path, number}, "has a quotation mark that is not closed; close it, or remove it");
      text += ' ' + line->text;
    }
    Cells cells = csv_cells(text, sheet.separator);
    if (filled(cells) == 0) continue;
    if (!sheet.rows.empty() || is_of_a_photo(cells)) {
      sheet.rows.push_back(std::move(cells));
      sheet.lines.push_back(number);
      continue;
    }
    if (filled(sheet.heading) >= filled(cells))
      findings.warnings.push_back(
          located({path, number}, "is taken for the heading, and the lines above it for a title"));
    sheet.heading = std::move(cells);
  }
}

// A column of 900 and 1,100 or 1.100 may have been shown with its thousands set apart. One of 2 and 1.125 was not.
void refuse_grouped_digits(const Sheet& sheet, size_t column, const std::string& path) {
  double largest_whole = 0, largest_other = 0;
  size_t example = 0;
  for (size_t row = 0; row < sheet.rows.size(); ++row) {
    const std::string cell = sheet.cell(row, column);
    const double size = std::abs(sheet.number(row, column).value_or(0));
    const size_t mark = cell.find_first_of(".,");
    if (size > 0 && mark != std::string::npos && (mark + 4 != cell.size() || size < 1)) return;
    double& largest = mark == std::string::npos ? largest_whole : largest_other;
    if (mark != std::string::npos && size > largest) example = row;
    largest = std::max(largest, size);
  }
  if (sheet.separator != ',' && largest_other > 0 && largest_whole > 10 * largest_other && largest_whole < 1000)
    fail(ErrorKind::data, {path, sheet.lines[example]},
         "'{}' could be a decimal, or over a thousand; save the numbers with no separator of thousands, or with a "
         "fourth decimal",
         sheet.rows[example][column]);
}

// What each column but the photos' holds.
struct Columns {
  Columns(const Sheet& sheet, size_t count) {
    for (size_t column = 0; column < count; ++column) {
      if (column == sheet.photo_column) continue;
      const std::string heading = sheet.heading.empty() ? "?" : sheet.heading[column];
      const auto cell = [&](size_t row) { return sheet.cell(row, column); };
      const auto number = [&](size_t row) { return sheet.number(row, column); };
      const bool of_numbers = sheet.share([&](size_t row) { return number(row).has_value(); }) >= 0.5;
      const bool counts_rows = sheet.rows.size() > 2 && sheet.share([&](size_t row) {
        return number(row) == number(0).value_or(NAN) + static_cast<double>(row);
      }) == 1;
      const bool names_class =
          is_headed(heading, "label labels labelid class classes classid classname category categoryid");
      if (of_numbers && !names_class &&
          (heads_row_numbers(heading) || is_headed(heading, "id") || (counts_rows && count > 2))) {
        if (!heads_row_numbers(heading)) others.push_back(column);
      } else if (names_class && sheet.share([&](size_t row) {
                   return number(row).value_or(0) == std::trunc(number(row).value_or(0));
                 }) == 1) {
        if (of_numbers) numbers.push_back(column);
        if (!headed_class || !of_numbers) headed_class = column;
      } else if (of_numbers) {
        numbers.push_back(column);
      } else if (sheet.share([&](size_t row) {
                   return NameParts(cell(row)).split && NameParts(cell(row)).other_words.empty();
                 }) >= 0.5 &&
                 sheet.share([&](size_t row) { return NameParts(cell(row)).split == SplitName::train; }) > 0) {
        split = column;
      } else {
        // A quantity with its unit, or a date, is no class.
        if (sheet.share([&](size_t row) { return cell(row).find_first_of("0123456789$-") == 0; }) < 0.5)
          texts.push_back(column);
        others.push_back(column);
      }
    }
  }

  std::vector<size_t> numbers, texts, others;
  std::optional<size_t> split, headed_class;
};

// As in Roboflow's _classes.csv: a column for each class, with a 1 for the photo's own.
bool is_one_hot(const Sheet& sheet, const std::vector<size_t>& columns) {
  const auto count_of = [&](size_t row, double value) {
    return std::ranges::count_if(columns, [&](size_t column) { return sheet.number(row, column) == value; });
  };
  return !sheet.heading.empty() && columns.size() > 1 &&
         sheet.share([&](size_t row) { return count_of(row, 0) + count_of(row, 1) == std::ssize(columns); }) == 1 &&
         sheet.share([&](size_t row) { return count_of(row, 1) == 1; }) > 0.5;
}

// The column that names each photo's class, if the table is to be read so.
std::optional<size_t> class_column(const Sheet& sheet, const Columns& columns, bool for_classifier) {
  if (columns.headed_class) return columns.headed_class;
  if (columns.texts.size() == 1 && (columns.numbers.empty() || for_classifier)) return columns.texts[0];
  if (!for_classifier || columns.numbers.size() != 1) return std::nullopt;
  std::set<std::string> values;
  for (size_t row = 0; row < sheet.rows.size(); ++row) values.insert(sheet.cell(row, columns.numbers[0]));
  const auto is_whole = [](const std::string& cell) {
    return cell.find_first_not_of("0123456789") == std::string::npos;
  };
  if (2 * values.size() > sheet.rows.size() || !std::ranges::all_of(values, is_whole)) return std::nullopt;
  return columns.numbers[0];
}

}  // namespace

Table read_table(const std::string& path, const PhotoIndex& photos, const PhotoIndex::Asker& asker,
                 const DataRequest& request, Findings& findings) {
  const std::vector<Line> lines = read_lines(path);
  std::optional<Sheet> found = find_photo_column(lines, photos);
  for (const Line& line :
       found ? std::span<const Line>() : std::span(lines).first(std::min(lines.size(), kSampledRows))) {
    for (const std::string_view cell : split(line.text, ",;\t\"")) {
      if (has_image_extension(std::string(cell)))
        return {
            .names_photos = true,
            .lack = formatted("names such as '{:.100}', but no photo here has any of them; correct the names", cell)};
    }
  }
  if (!found) return {.lack = "no column that names the photos in its folder or below"};
  Sheet& sheet = *found;
  read_rows(sheet, lines, photos, path, findings);
  if (sheet.rows.empty()) return {.lack = "no rows of photos"};
  if (sheet.heading.size() == 1 || (sheet.heading.size() == 2 && sheet.heading[0] == "sep="))
    sheet.heading.clear();  // a title, or Excel's hint
  const size_t width = sheet.heading.empty() ? sheet.rows[0].size() : sheet.heading.size();

  Columns columns(sheet, width);
  const bool for_numbers = request.task == TaskKind::regress && !columns.numbers.empty() &&
                           (!request.task_is_open || request.output.per_sample() == std::ssize(columns.numbers));
  const bool one_hot = !for_numbers && !columns.headed_class && is_one_hot(sheet, columns.numbers);
  const bool for_classifier = request.task == TaskKind::classify && !request.task_is_open;
  const size_t naming_class =
      for_numbers || one_hot ? width : class_column(sheet, columns, for_classifier).value_or(width);
  const bool classes = naming_class < width;
  if (!classes && columns.numbers.empty())
    return {.names_photos = true,
            .lack =
                "no column of plain numbers, with no units or separators of thousands, and no clear column of classes; "
                "head that one 'label'"};
  Table table{.names_photos = true,
              .has_classes = classes || one_hot,
              .is_stated = one_hot || (classes && columns.headed_class)};
  if (classes) std::ranges::move(std::exchange(columns.numbers, {}), std::back_inserter(columns.others));
  for (const size_t column : columns.others) {
    if (column != naming_class)
      findings.warnings.push_back(
          located({path}, formatted("column {}, '{:.100}', is not {}, and is left out", column + 1,
                                    sheet.heading.empty() ? sheet.cell(0, column) : sheet.heading[column],
                                    table.has_classes ? "the class" : "of numbers to learn")));
  }
  for (const size_t column : one_hot ? std::vector<size_t>() : columns.numbers) {
    refuse_grouped_digits(sheet, column, path);
    const double percentages = sheet.share([&](size_t row) { return sheet.cell(row, column).ends_with('%'); });
    if (percentages > 0 && percentages < 1)
      findings.add_error({path}, "column {} has a percent sign in some rows only; write all alike", column + 1);
    if (!sheet.heading.empty()) table.names.push_back(sheet.heading[column]);
  }
  table.names = tidied_names(table.names);

  // Paths from another machine are known by their file names alone. But where folders match, they must always.
  const bool folders_match =
      sheet.share([&](size_t row) { return photos.find(sheet.cell(row, sheet.photo_column)).by_folder; }) > 0;
  for (size_t i = 0; i < sheet.rows.size(); ++i) {
    const Cells& cells = sheet.rows[i];
    const Place place{path, sheet.lines[i]};
    if (cells.size() != width)
      fail(ErrorKind::data, place,
           "has {} cells, but the first line has {}; write decimals with a point, and quote a cell that holds '{}'",
           cells.size(), width, sheet.separator);
    try {
      const std::string& name = cells[sheet.photo_column];
      if (folders_match && name.find_first_of("/\\") != std::string::npos && !photos.find(name).by_folder)
        fail(ErrorKind::data, place, "there is no photo '{:.300}' in this dataset; add it, or remove its entry", name);
      const std::optional<SplitName> split = columns.split ? NameParts(cells[*columns.split]).split : asker.split;
      if (columns.split && !split)
        fail(ErrorKind::data, place, "'{:.100}' is not a split; use train, valid or test", cells[*columns.split]);
      Table::Row row{.photo = &photos.the_photo(name, {asker.file, split}, place),
                     .class_name = classes ? cells[naming_class] : "",
                     .split = split,
                     .line = place.line};
      for (const size_t column : columns.numbers) {
        const std::optional<double> number = sheet.number(i, column);
        if (!number)
          fail(ErrorKind::data, place, "'{:.100}' in column {} is not a number; mend it, or remove this line",
               cells[column], column + 1);
        if (!one_hot) row.numbers.push_back(checked_number(*number, place));
        if (one_hot && *number == 1 && !std::exchange(row.class_name, sheet.heading[column]).empty())
          fail(ErrorKind::data, place,
               "gives its photo several classes, but a classifier learns one; keep one, or learn them as numbers, with "
               "a cfg");
      }
      table.rows.push_back(std::move(row));
    } catch (const Error& error) {
      findings.errors.push_back(error);
    }
  }
  if (table.rows.empty()) findings.require_sound(ignore_warning);
  return table;
}

}  // namespace dusknet
