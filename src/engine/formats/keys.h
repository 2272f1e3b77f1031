// Typed access to a section's keys, and what else the engine asks of a NetworkSpec.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dusknet/spec.h"
#include "engine/core/error.h"

namespace dusknet {

constexpr std::size_t kMaxCfgBytes = 16 << 20;

using Key = NetworkSpec::Key;
using Section = NetworkSpec::Section;

// Throws unless a cfg can say that layer's inputs: the layer before it, unless it is a [route], and earlier ones.
void require_cfg_order(const NetworkSpec& spec, int number);
Section without_tensors(const Section& layer);

// What is wrong with keys that only training reads. It is held back so that it never stops prediction.
struct TrainingNotes {
  std::vector<Error> errors;
  std::vector<std::string> warnings;
  std::vector<std::string> ignored_keys;
  std::vector<Error> gaps;  // that Darknet fills in with a guess, in prediction too
};

// What reading keys leaves behind.
struct KeyLog {
  Warn warn = ignore_warning;
  TrainingNotes notes = {};
  std::vector<std::string> asked = {};  // of the latest section
};

struct Range {
  double low = -1e30, high = 1e30;
};

// Reads a section's keys, and remembers which were asked for: those are the section's valid names.
class Keys {
 public:
  Keys(const Section& section, const std::string& file, KeyLog& log) : section_(section), file_(file), log_(log) {
    log.asked.clear();
  }

  // The same section, with errors and warnings going to the TrainingNotes.
  Keys training() const;

  bool has(std::string_view key) const { return find(key) != nullptr; }
  int integer(std::string_view key, int fallback, Range range = {}) const;
  float real(std::string_view key, float fallback, Range range = {}) const;
  bool flag(std::string_view key) const { return integer(key, 0) != 0; }
  std::vector<std::string> words(std::string_view key) const;
  std::vector<int> integers(std::string_view key, Range range = {}) const;
  std::vector<float> reals(std::string_view key, Range range = {}) const;

  // The layer that `written` stands for in layer `number`: absolute, or relative when negative.
  int earlier_layer(std::string_view key, int written, int number) const;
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
  // The section's keys that nothing has asked for.
  std::vector<std::string> unread() const;
  void warn_of_unknown_keys() const;
  // Records a value that is needed and missing, for Blueprint::require_complete().
  void note_gap(std::string_view key, const std::string& message) const;

 private:
  const Key* find(std::string_view key) const;
  std::optional<double> number(const Key& option, std::string_view text, Range range, bool whole) const;
  template <class T>
  std::vector<T> list(std::string_view key, Range range) const;
  int choose(std::string_view key, int fallback, const std::vector<std::string_view>& names) const;

  const Section& section_;
  const std::string& file_;
  KeyLog& log_;
  bool training_ = false;
};

}  // namespace dusknet
