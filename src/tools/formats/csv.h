#pragma once

#include <string>

#include "engine/core/text.h"

namespace dusknet {

// Users' text as a cell. A spreadsheet takes one that begins with these signs for a formula, unless an apostrophe comes
// first.
inline std::string csv_text(const std::string& text) {
  const size_t first = text.find_first_not_of(' ');
  std::string cell = first != std::string::npos && text.find_first_of("=+-@\t\r") == first ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

// One row's cells, without their quotes. `open` is set if the last one's quotes do not close.
inline std::vector<std::string> csv_cells(std::string_view line, char separator, bool* open = nullptr) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == separator && !quoted) {
      cells.emplace_back();
    } else if (line[i] != '"' || (!quoted && !trimmed(cells.back()).empty())) {
      cells.back() += line[i];
    } else if (quoted && line.substr(i).starts_with("\"\"")) {
      cells.back() += line[++i];
    } else {
      quoted = !quoted;
    }
  }
  if (open != nullptr) *open = quoted;
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  return cells;
}

}  // namespace dusknet
