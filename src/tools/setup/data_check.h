// Finds what would spoil a run, without starting one.
#pragma once

#include "tools/data/image_cache.h"
#include "tools/model/model_files.h"

namespace dusknet {

// Reads every label and image. The findings are the cfg's as well as the data's.
Dataset check_data(const std::string& path, const CheckOptions& wanted, Options options, const Progress& progress);

}  // namespace dusknet
