// Training under kept_views. Each photo has that many views: itself as prediction sees it, and then altered ones. A
// view is a function of the seed, the photo and its number, so a resumed run draws the same again.
#pragma once

#include "tools/data/image_cache.h"
#include "tools/inference/kept_outputs.h"
#include "tools/train/loader.h"

namespace dusknet {

class KeptViews {
 public:
  // `task` has studied the split.
  KeptViews(Parameters& parameters, const Split& split, const Task& task);

  // Makes as many views as can be kept, which would otherwise be made as they are needed.
  void fill(std::uint64_t seed, const Progress& progress);

  // Gives the runner the minibatch's kept outputs and targets.
  void load(const StepContext& context, const ExampleOrder& order, int samples, Runner& head);

  KeptOutputs outputs;

 private:
  struct KeptView {
    KeptOutputs::OfPicture outputs;
    Targets targets;
  };

  KeptView view(int example, int number, std::uint64_t seed);

  const Blueprint& blueprint_;
  const Split& split_;
  const Task& task_;
  std::map<std::pair<int, int>, KeptView> views_;  // by example and number
};

}  // namespace dusknet
