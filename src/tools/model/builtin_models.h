// The networks of cfg/ that are built into the library, and where their backbones' weights come from.
#pragma once

#include "dusknet/spec.h"
#include "tools/data/dataset.h"

namespace dusknet {

constexpr const char* kStrongModel = "dinov2-small";  // the one that learns most from few photos

struct BuiltinModel {
  const char* name;
  TaskKind task;
  const char* weights;  // as --weights takes them
  std::string_view cfg;

  NetworkSpec spec() const { return NetworkSpec::parse(cfg, name); }
};

// Each task's usual one comes first.
const std::vector<BuiltinModel>& builtin_models();
// Throws, listing them, if there is none.
const BuiltinModel& builtin_model(std::string_view name);

}  // namespace dusknet
