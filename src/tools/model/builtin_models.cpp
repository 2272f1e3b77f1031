#include "tools/model/builtin_models.h"

#include <builtin_cfgs.h>

#include "tools/model/download.h"

namespace dusknet {

const std::vector<BuiltinModel>& builtin_models() {
  static const std::vector<BuiltinModel> models{
      {.name = "detect-small", .task = TaskKind::detect, .weights = kSmallBackbone, .cfg = cfgs::detect_small},
      {.name = "detect-medium", .task = TaskKind::detect, .weights = kMediumBackbone, .cfg = cfgs::detect_medium},
      {.name = "classify-small", .task = TaskKind::classify, .weights = kSmallBackbone, .cfg = cfgs::classify_small},
      {.name = "classify-medium", .task = TaskKind::classify, .weights = kMediumBackbone, .cfg = cfgs::classify_medium},
      {.name = kStrongModel, .task = TaskKind::classify, .weights = kDinov2Backbone, .cfg = cfgs::dinov2_small}};
  return models;
}

const BuiltinModel& builtin_model(std::string_view name) {
  std::string names;
  for (const BuiltinModel& model : builtin_models()) {
    if (name == model.name) return model;
    names += formatted("{}{}", names.empty() ? "" : ", ", model.name);
  }
  fail(ErrorKind::argument, {}, "there is no model '{}'; choose from {}, yolox-nano, yolox-tiny, yolox-s", name, names);
}

}  // namespace dusknet
