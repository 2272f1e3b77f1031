// Results of earlier releases, which later ones must repeat: task_runs.json is from 32f64df, runs.json from a0c33e5,
// and the others from 260f817. To record more, build the release and run one of these tests with
// DUSKNET_RELEASED_COMMAND naming its binary.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/core/file.h"
#include "engine/formats/safetensors.h"
#include "support/folder.h"

namespace dusknet {

// Objects may gain keys; everything that was there keeps its value.
inline void check_extends(const nlohmann::json& found, const nlohmann::json& released) {
  if (released.is_number() && found.is_number()) {
    CHECK(found.get<double>() == doctest::Approx(released.get<double>()).epsilon(3e-4));
  } else if (released.is_object() && found.is_object()) {
    for (const auto& item : released.items()) {
      const std::string& key = item.key();
      INFO(key);
      check_extends(found.value(key, nlohmann::json()), item.value());
    }
  } else if (released.is_array() && found.is_array() && found.size() == released.size()) {
    for (size_t i = 0; i < found.size(); ++i) check_extends(found[i], released[i]);
  } else {
    CHECK(found.dump() == released.dump());
  }
}

// One file of named results, a line for each.
class Recorded {
 public:
  explicit Recorded(const std::string& name) : path_(DUSKNET_SOURCE "/tests/release/" + name + ".json") {
    if (released_command() == nullptr) results_ = nlohmann::json::parse(read_file(path_, 1 << 24));
  }

  void check(const std::string& name, const nlohmann::json& found) {
    INFO(name);
    if (released_command() == nullptr) return check_extends(found, results_.at(name));
    lines_ += formatted("{}\n{}: {}", lines_.empty() ? "{" : ",", nlohmann::json(name).dump(), found.dump());
    write_file(path_, lines_ + "\n}\n");
  }

 private:
  std::string path_, lines_;
  nlohmann::json results_;
};

// Random projections of a checkpoint's learned tensors and of its optimiser's state.
inline std::vector<double> checkpoint_digest(const std::string& path) {
  std::vector<double> digest(2);
  int seed = 0;
  for (const auto& [name, tensor] : read_safetensors(path).tensors) {
    if (!name.starts_with("layers.") || name.find("rolling") != std::string::npos) continue;
    digest[std::ranges::count(name, '.') - 2] += dot(tensor.values, random_values(tensor.values.size(), ++seed));
  }
  return digest;
}

}  // namespace dusknet
