#include "engine/core/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "engine/core/error.h"
#include "engine/core/file.h"

namespace dusknet {
namespace {

constexpr size_t kMaxTextBytes = size_t{1} << 30;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<Line> split_lines(std::string_view text, const std::string& file) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(ErrorKind::io, {file}, "is saved as UTF-16; save it as UTF-8 (in PowerShell: Set-Content -Encoding utf8)");
  }
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorKind::io, {file}, "is binary or UTF-16, but UTF-8 text is needed here; check the order of the arguments");
  }
  std::vector<Line> lines;
  for (int number = 1; !text.empty(); ++number) {
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());  // joined files have several
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (const std::string_view line = trimmed(text.substr(0, end)); !line.empty())
      lines.push_back({number, std::string(line)});
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

std::vector<Line> read_lines(const std::string& path) { return split_lines(read_file(path, kMaxTextBytes), path); }

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; (end = text.find_first_of(separators)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    pieces.push_back(text.substr(0, end));
  }
  pieces.push_back(text);
  return pieces;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.find_first_not_of("+-.0123456789eE") != std::string_view::npos) return std::nullopt;
  // A stream, since macOS's std::from_chars reads only integers.
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (stream >> value && stream.eof()) return value;
  return std::nullopt;
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& names) {
  const std::string lower = lowered(word.substr(0, 64));
  std::string_view nearest;
  size_t least = std::max<size_t>(2, lower.size() / 3) + 1;
  for (const std::string_view name : names) {
    if (const size_t distance = edit_distance(lower, lowered(name)); distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest.empty() ? "" : formatted("; did you mean '{}'?", nearest);
}

}  // namespace dusknet
