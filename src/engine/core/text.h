// Lines, words and numbers, as every text format here reads them. Nothing depends on the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

struct Line {
  int number;
  std::string text;
};

// The lines that are not blank, trimmed. `file` is for messages.
std::vector<Line> split_lines(std::string_view text, const std::string& file);
std::vector<Line> read_lines(const std::string& path);

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);
// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// The whole text as a finite number.
std::optional<double> parse_number(std::string_view text);

// "; did you mean 'x'?" for the nearest of `names`, or nothing when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& names);

}  // namespace dusknet
