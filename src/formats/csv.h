#pragma once

#include <string>

namespace dusknet {

// Users' text as a cell. A spreadsheet takes one that begins with these signs for a formula, unless an apostrophe comes
// first.
inline std::string csv_text(const std::string& text) {
  const size_t first = text.find_first_not_of(' ');
  std::string cell = first != std::string::npos && text.find_first_of("=+-@\t\r") == first ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace dusknet
