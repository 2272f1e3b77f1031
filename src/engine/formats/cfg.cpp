#include "engine/formats/cfg.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/core/text.h"

namespace dusknet {
namespace {

constexpr size_t kMaxSections = 20000, kMaxKeys = 1000;

std::string without_spaces(std::string_view text) {
  std::string tight(text);
  std::erase_if(tight, [](char letter) { return letter == ' ' || letter == '\t'; });
  return tight;
}

// Darknet deletes every space, so "10 20" is 1020.
bool has_gap_within_item(std::string_view value) {
  return std::ranges::any_of(split(value, ","), [](std::string_view item) {
    return trimmed(item).find_first_of(" \t") != std::string_view::npos;
  });
}

Section begin_section(const std::string& header, bool commented, const Place& place, const Warn& warn) {
  if (header.find(']') != header.size() - 1) {
    fail(ErrorKind::cfg, place, "'{}' is not a section name; write it alone on its line, as in [convolutional]",
         header);
  }
  const std::string name = header.substr(1, header.size() - 2);
  if (commented)
    warn(located(place, formatted("read as [{}]; Darknet would not know it with a comment after it", name)));
  return {name, place, {}};
}

void add_option(Section& section, std::string_view code, bool commented, const Place& place, const Warn& warn) {
  const auto note = [&](const std::string& message) { warn(located(place, message)); };
  const size_t equals = code.find('=');
  if (equals == std::string_view::npos) {
    fail(ErrorKind::cfg, place, "'{}' is neither key=value nor a [section]; mend it, or start the line with #", code);
  }
  Option option{without_spaces(code.substr(0, equals)), without_spaces(code.substr(equals + 1)), place.line};
  if (option.value.empty()) return note(formatted("'{}' has no value and is ignored", option.key));
  if (const Option* first = section.find(option.key)) {
    return note(
        formatted("'{}' is given twice; the first, {} on line {}, wins", option.key, first->value, first->line));
  }
  if (has_gap_within_item(code.substr(equals + 1))) {
    note(
        formatted("read as {}={}, without its spaces, as Darknet does; is a comma missing?", option.key, option.value));
  }
  if (option.value.ends_with(',')) {
    option.value.pop_back();
    note(formatted("the comma after '{}' is ignored; Darknet would add a 0 to a list", option.value));
  }
  if (commented && !parse_number(split(option.value, ",").back())) {
    note(formatted("read as {}={}; Darknet would take the comment for part of the name and use a default", option.key,
                   option.value));
  }
  if (section.options.size() == kMaxKeys) fail(ErrorKind::cfg, place, "a section may have at most {} keys", kMaxKeys);
  section.options.push_back(std::move(option));
}

}  // namespace

const Option* Section::find(std::string_view key) const {
  const auto found = std::ranges::find(options, key, &Option::key);
  return found == options.end() ? nullptr : &*found;
}

std::vector<Section> parse_cfg(std::string_view text, const std::string& file, const Warn& warn) {
  std::vector<Section> sections;
  for (const Line& line : split_lines(text, file)) {
    const Place place{file, line.number};
    const size_t comment = line.text.find_first_of("#;");
    const std::string_view code = trimmed(std::string_view(line.text).substr(0, comment));
    if (code.empty()) continue;
    if (code.front() == '[') {
      if (sections.size() == kMaxSections)
        fail(ErrorKind::cfg, place, "a cfg may have at most {} sections", kMaxSections);
      sections.push_back(begin_section(without_spaces(code), comment != std::string::npos, place, warn));
    } else if (sections.empty()) {
      fail(ErrorKind::cfg, place, "a cfg must begin with [net], not with '{}'; is this the right file?",
           code.substr(0, 60));
    } else {
      add_option(sections.back(), code, comment != std::string::npos, place, warn);
    }
  }
  if (sections.empty()) fail(ErrorKind::cfg, {file}, "is empty; a cfg begins with [net]");
  return sections;
}

Keys Keys::training() const {
  Keys keys = *this;
  keys.training_ = true;
  return keys;
}

const Option* Keys::find(std::string_view key) const {
  asked_.push_back(key);
  return section_.find(key);
}

Place Keys::place(std::string_view key) const {
  const Option* option = section_.find(key);
  return {section_.place.file, option != nullptr ? option->line : section_.place.line};
}

void Keys::reject(std::string_view key, const std::string& message) const {
  const Place at = place(key);
  if (!training_) throw Error(ErrorKind::cfg, message, at.file, at.line);
  notes_.errors.emplace_back(ErrorKind::cfg, message, at.file, at.line);
}

void Keys::warn(std::string_view key, const std::string& message) const {
  if (training_) {
    notes_.warnings.push_back(located(place(key), message));
  } else {
    warn_(located(place(key), message));
  }
}

std::optional<double> Keys::number(const Option& option, std::string_view text, Range range, bool whole) const {
  if (whole) range = {std::max(range.low, -2147483647.0), std::min(range.high, 2147483647.0)};
  const std::optional<double> value = parse_number(text);
  // Darknet reads a whole number only up to its first other character, so 1e3 was 1 there.
  if (!value || (whole && (*value != std::trunc(*value) || text.find_first_of("eE") != std::string_view::npos))) {
    reject(option.key,
           formatted("{}: '{}' is not a {}", option.key, text,
                     whole ? "whole number; write one in plain digits, such as 32" : "number; write one such as 0.5"));
  } else if (*value < range.low || *value > range.high) {
    reject(option.key, formatted("{}: {} is out of range; it must be at {} {}", option.key, text,
                                 *value < range.low ? "least" : "most", *value < range.low ? range.low : range.high));
  } else {
    return value;
  }
  return std::nullopt;
}

int Keys::integer(std::string_view key, int fallback, Range range) const {
  const Option* option = find(key);
  return option == nullptr ? fallback
                           : static_cast<int>(number(*option, option->value, range, true).value_or(fallback));
}

float Keys::real(std::string_view key, float fallback, Range range) const {
  const Option* option = find(key);
  return option == nullptr ? fallback
                           : static_cast<float>(number(*option, option->value, range, false).value_or(fallback));
}

template <class T>
std::vector<T> Keys::list(std::string_view key, Range range) const {
  std::vector<T> values;
  if (const Option* option = find(key)) {
    for (const std::string_view item : split(option->value, ",")) {
      values.push_back(static_cast<T>(number(*option, item, range, std::is_integral_v<T>).value_or(0)));
    }
  }
  return values;
}

std::vector<int> Keys::integers(std::string_view key, Range range) const { return list<int>(key, range); }
std::vector<float> Keys::reals(std::string_view key, Range range) const { return list<float>(key, range); }

std::vector<std::string> Keys::words(std::string_view key) const {
  const Option* option = find(key);
  const std::vector<std::string_view> items =
      option != nullptr ? split(option->value, ",") : std::vector<std::string_view>();
  return {items.begin(), items.end()};
}

int Keys::choose(std::string_view key, int fallback, const std::vector<std::string_view>& names) const {
  const Option* option = find(key);
  if (option == nullptr) return fallback;
  const auto found = std::ranges::find(names, option->value);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  std::string hint = suggestion(option->value, names);
  if (hint.empty()) {
    for (const std::string_view name : names) hint += formatted("{}{}", hint.empty() ? "; use one of " : ", ", name);
  }
  reject(key, formatted("{}={} is not supported{}", key, option->value, hint));
  return fallback;
}

void Keys::refuse(const std::vector<std::string_view>& keys) const {
  for (const std::string_view key : keys) {
    const Option* option = find(key);
    if (option != nullptr && parse_number(option->value) != 0 && option->value != "none") {
      reject(key, formatted("{}={} is not supported, and the results would be wrong without it", key, option->value));
    }
  }
}

void Keys::warn_if_set(const std::vector<std::string_view>& keys, double neutral) const {
  for (const std::string_view key : keys) {
    const Option* option = find(key);
    if (option == nullptr || parse_number(option->value) == neutral || std::ranges::count(notes_.ignored_keys, key) > 0)
      continue;
    notes_.ignored_keys.emplace_back(key);
    training().warn(key, formatted("{} is not implemented; training goes on without it", key));
  }
}

void Keys::accept_unused(const std::vector<std::string_view>& keys) const {
  asked_.insert(asked_.end(), keys.begin(), keys.end());
}

void Keys::warn_of_unknown_keys() const {
  for (const Option& option : section_.options) {
    if (std::ranges::count(asked_, option.key) > 0) continue;
    warn(option.key, formatted("[{}] has no key '{}', so it is ignored{}", section_.name, option.key,
                               suggestion(option.key, asked_)));
  }
}

}  // namespace dusknet
