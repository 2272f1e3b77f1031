// What a Model's copies share.
#pragma once

#include "dusknet/model.h"
#include "engine/core/file.h"
#include "tools/inference/object_pool.h"
#include "tools/inference/pipeline.h"
#include "tools/model/open_model.h"

namespace dusknet {

struct Model::State : OpenModel {
  using OpenModel::OpenModel;

  std::vector<Answer> predict(std::span<const Image> images, Size size, const PredictOptions& options);
  std::vector<std::vector<OutlinedObject>> find_objects(std::span<const Image> images, Size size,
                                                        const DetectOptions& options);

  ObjectPool<Predictor> predictors;
  ObjectPool<Runner> networks;
};

}  // namespace dusknet
