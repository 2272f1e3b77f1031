// The one way from pictures to their answers. The next pictures are decoded while the network works.
#pragma once

#include <functional>
#include <optional>

#include "engine/core/thread_pool.h"
#include "tools/inference/predictor.h"

namespace dusknet {

struct Prediction : Answer {
  int image = 0;  // its number
  Size size;
  std::shared_ptr<const Bitmap> picture;  // if the options ask for it
  std::optional<Error> error;             // why it could not be loaded
  double seconds = 0;                     // its share of the network's time
};

// Runs on any thread.
using LoadImage = std::function<std::shared_ptr<const Bitmap>(int image)>;

// Calls `visit` for each of `count` images in order, until it returns false.
void predict_each(Predictor& predictor, ThreadPool& pool, int count, const PredictOptions& options,
                  const LoadImage& load, const std::function<bool(Prediction&)>& visit);

}  // namespace dusknet
