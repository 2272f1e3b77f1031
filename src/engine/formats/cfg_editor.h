// Changes keys of a cfg, and keeps every other line and comment.
#pragma once

#include <map>

#include "engine/core/text.h"
#include "engine/formats/cfg.h"

namespace dusknet {

constexpr int kNet = -1;  // [net], as a layer number

class CfgEditor {
 public:
  // `sections` were parsed from `text`.
  CfgEditor(std::string_view text, std::vector<Section> sections) : sections_(std::move(sections)) {
    for (Line& line : split_lines(text, "")) lines_[line.number] = std::move(line.text);
  }

  bool has(int layer, std::string_view key) const { return sections_[layer + 1].find(key) != nullptr; }

  template <class Value>
  void set(int layer, std::string_view key, const Value& value) {
    const Section& section = sections_[layer + 1];
    if (const Option* option = section.find(key)) {
      lines_[option->line] = formatted("{}={}", key, value);
    } else {
      added_[section.options.empty() ? section.place.line : section.options.back().line][std::string(key)] =
          formatted("{}", value);
    }
  }

  std::string text() const {
    std::string result;
    for (const auto& [number, line] : lines_) {
      result += formatted("{}{}\n", result.empty() || lines_.contains(number - 1) ? "" : "\n", line);
      if (!added_.contains(number)) continue;
      for (const auto& [key, value] : added_.at(number)) result += formatted("{}={}\n", key, value);
    }
    return result;
  }

 private:
  std::vector<Section> sections_;
  std::map<int, std::string> lines_;
  std::map<int, std::map<std::string, std::string>> added_;  // keys that follow a line
};

}  // namespace dusknet
