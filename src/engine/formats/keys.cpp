#include "engine/formats/keys.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/core/text.h"

namespace dusknet {

Keys Keys::training() const {
  Keys keys = *this;
  keys.training_ = true;
  return keys;
}

const Key* Keys::find(std::string_view key) const {
  log_.asked.emplace_back(key);
  return section_.find(key);
}

Place Keys::place(std::string_view key) const {
  const Key* option = section_.find(key);
  return {file_, option != nullptr && option->origin.line > 0 ? option->origin.line : section_.origin.line};
}

void Keys::reject(std::string_view key, const std::string& message) const {
  const Place at = place(key);
  if (!training_) throw Error(ErrorKind::cfg, message, at.file, at.line);
  log_.notes.errors.emplace_back(ErrorKind::cfg, message, at.file, at.line);
}

void Keys::warn(std::string_view key, const std::string& message) const {
  if (training_) {
    log_.notes.warnings.push_back(located(place(key), message));
  } else {
    log_.warn(located(place(key), message));
  }
}

std::optional<double> Keys::number(const Key& option, std::string_view text, Range range, bool whole) const {
  if (whole) range = {std::max(range.low, -2147483647.0), std::min(range.high, 2147483647.0)};
  const std::optional<double> value = parse_number(text);
  // Darknet reads a whole number only up to its first other character, so 1e3 was 1 there.
  if (!value || (whole && (*value != std::trunc(*value) || text.find_first_of("eE") != std::string_view::npos))) {
    reject(option.name,
           formatted("{}: '{}' is not a {}", option.name, text,
                     whole ? "whole number; write one in plain digits, such as 32" : "number; write one such as 0.5"));
  } else if (*value < range.low || *value > range.high) {
    reject(option.name, formatted("{}: {} is out of range; it must be at {} {}", option.name, text,
                                  *value < range.low ? "least" : "most", *value < range.low ? range.low : range.high));
  } else {
    return value;
  }
  return std::nullopt;
}

int Keys::integer(std::string_view key, int fallback, Range range) const {
  const Key* option = find(key);
  return option == nullptr ? fallback
                           : static_cast<int>(number(*option, option->value, range, true).value_or(fallback));
}

float Keys::real(std::string_view key, float fallback, Range range) const {
  const Key* option = find(key);
  return option == nullptr ? fallback
                           : static_cast<float>(number(*option, option->value, range, false).value_or(fallback));
}

template <class T>
std::vector<T> Keys::list(std::string_view key, Range range) const {
  std::vector<T> values;
  if (const Key* option = find(key)) {
    for (const std::string_view item : split(option->value, ",")) {
      values.push_back(static_cast<T>(number(*option, trimmed(item), range, std::is_integral_v<T>).value_or(0)));
    }
  }
  return values;
}

std::vector<int> Keys::integers(std::string_view key, Range range) const { return list<int>(key, range); }
std::vector<float> Keys::reals(std::string_view key, Range range) const { return list<float>(key, range); }

std::vector<std::string> Keys::words(std::string_view key) const {
  const Key* option = find(key);
  const std::vector<std::string_view> items =
      option != nullptr ? split(option->value, ",") : std::vector<std::string_view>();
  return {items.begin(), items.end()};
}

int Keys::choose(std::string_view key, int fallback, const std::vector<std::string_view>& names) const {
  const Key* option = find(key);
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
    const Key* option = find(key);
    if (option != nullptr && parse_number(option->value) != 0 && option->value != "none") {
      reject(key, formatted("{}={} is not supported, and the results would be wrong without it", key, option->value));
    }
  }
}

void Keys::warn_if_set(const std::vector<std::string_view>& keys, double neutral) const {
  for (const std::string_view key : keys) {
    const Key* option = find(key);
    if (option == nullptr || parse_number(option->value) == neutral ||
        std::ranges::count(log_.notes.ignored_keys, key) > 0)
      continue;
    log_.notes.ignored_keys.emplace_back(key);
    training().warn(key, formatted("{} is not implemented; training goes on without it", key));
  }
}

void Keys::accept_unused(const std::vector<std::string_view>& keys) const {
  log_.asked.insert(log_.asked.end(), keys.begin(), keys.end());
}

std::vector<std::string> Keys::unread() const {
  std::vector<std::string> names;
  for (const Key& key : section_.keys) {
    if (std::ranges::count(log_.asked, key.name) == 0) names.push_back(key.name);
  }
  return names;
}

void Keys::note_gap(std::string_view key, const std::string& message) const {
  log_.notes.gaps.emplace_back(ErrorKind::cfg, message, place(key).file, place(key).line);
}

void Keys::warn_of_unknown_keys() const {
  for (const std::string& key : unread())
    warn(key, formatted("[{}] has no key '{}', so it is ignored{}", section_.name, key,
                        suggestion(key, {log_.asked.begin(), log_.asked.end()})));
}

int Keys::earlier_layer(std::string_view key, int written, int number) const {
  const int layer = written < 0 ? number + written : written;
  if (layer < 0 || layer >= number) {
    reject(key,
           formatted("{}={} names layer {}, but this [{}] is layer {} and can use only those before it, counted from 0",
                     key, written, layer, section_.name, number));
  }
  return layer;
}

}  // namespace dusknet
