// Finds what would spoil a run, without starting one.
#pragma once

#include "tools/data/image_cache.h"
#include "tools/model/model_files.h"

namespace dusknet {

struct CheckRequest {
  std::optional<ModelFiles> model;  // that the data must fit
  Size size;
  DataChoices choices;
  int threads;
  std::vector<std::string> more_data = {};  // that are joined to it
};

// Reads every label and image. The findings are the cfg's as well as the data's.
Dataset check_data(const std::string& path, const CheckRequest& wanted, const Progress& progress);

}  // namespace dusknet
