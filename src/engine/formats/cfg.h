// The syntax of .cfg files, and typed access to a section's keys.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/error.h"

namespace dusknet {

constexpr std::size_t kMaxCfgBytes = 16 << 20;

struct Option {
  std::string key, value;
  int line = 0;
};

struct Section {
  std::string name;  // without brackets
  Place place;
  std::vector<Option> options;  // one per key: the first wins

  const Option* find(std::string_view key) const;
};

std::vector<Section> parse_cfg(std::string_view text, const std::string& file, const Warn& warn);

// What is wrong with keys that only training reads. It is held back so that it never stops prediction.
struct TrainingNotes {
  std::vector<Error> errors;
  std::vector<std::string> warnings;
  std::vector<std::string> ignored_keys;
};

struct Range {
  double low = -1e30, high = 1e30;
};

// Reads a section's keys, and remembers which were asked for: those are the section's valid names.
class Keys {
 public:
  Keys(const Section& section, std::vector<std::string_view>& asked, TrainingNotes& notes, const Warn& warn)
      : section_(section), asked_(asked), notes_(notes), warn_(warn) {}

  // The same section, with errors and warnings going to the TrainingNotes.
  Keys training() const;

  bool has(std::string_view key) const { return find(key) != nullptr; }
  int integer(std::string_view key, int fallback, Range range = {}) const;
  float real(std::string_view key, float fallback, Range range = {}) const;
  bool flag(std::string_view key) const { return integer(key, 0) != 0; }
  std::vector<std::string> words(std::string_view key) const;
  std::vector<int> integers(std::string_view key, Range range = {}) const;
  std::vector<float> reals(std::string_view key, Range range = {}) const;

  // `names` lists the enumeration in order.
  template <class Enum>
  Enum choice(std::string_view key, Enum fallback, const std::vector<std::string_view>& names) const {
    return static_cast<Enum>(choose(key, static_cast<int>(fallback), names));
  }

  // Keys that change the maths and are not implemented: an error unless they are 0 or absent.
  void refuse(const std::vector<std::string_view>& keys) const;
  // Training keys that are not implemented: one warning for each name in the whole cfg, unless they are at `neutral`.
  void warn_if_set(const std::vector<std::string_view>& keys, double neutral = 0) const;
  // Keys that Darknet knows, but that have no effect on results.
  void accept_unused(const std::vector<std::string_view>& keys) const;

  // At the key's line, or at the section's when the key is absent.
  Place place(std::string_view key) const;
  void reject(std::string_view key, const std::string& message) const;
  void warn(std::string_view key, const std::string& message) const;
  void warn_of_unknown_keys() const;

 private:
  const Option* find(std::string_view key) const;
  std::optional<double> number(const Option& option, std::string_view text, Range range, bool whole) const;
  template <class T>
  std::vector<T> list(std::string_view key, Range range) const;
  int choose(std::string_view key, int fallback, const std::vector<std::string_view>& names) const;

  const Section& section_;
  std::vector<std::string_view>& asked_;
  TrainingNotes& notes_;
  const Warn& warn_;
  bool training_ = false;
};

}  // namespace dusknet
