// What a Model's copies share.
#pragma once

#include "api/arguments.h"
#include "core/file.h"
#include "core/object_pool.h"
#include "dusknet/model.h"
#include "inference/pipeline.h"
#include "model/open_model.h"

namespace dusknet {

struct Model::State : OpenModel {
  using OpenModel::OpenModel;

  std::vector<Answer> predict(std::span<const Image> images, Size size, const PredictOptions& options);

  ObjectPool<Predictor> predictors;
  ObjectPool<Runner> networks;
};

}  // namespace dusknet
